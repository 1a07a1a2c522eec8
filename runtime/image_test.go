package runtime_test

import (
	"testing"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/runtime"
)

func TestGlobalsArePresentOnEachDevice(t *testing.T) {
	r, global := newRig(t), filled(long, 1)
	image := &runtime.Image{Name: "libsolver.so", Globals: []runtime.Global{{Name: "g", Host: address(global), Bytes: size(global)}}}
	must(t, r.Init(call, accprof.DeviceCurrent))
	r.runtime.AddImage(image)
	// Host code reaches a global by its name, and may have a slot for it too.
	k := kernel(func(slots []uintptr) {
		global[0] += 10
		view(slots[0], long)[1] = global[0]
	})
	k.Image = image
	must(t, r.compute(async(parallel, 1), k, clause(runtime.Copy, global)))
	must(t, r.ExitData(exit, only(runtime.CopyOut, global)))
	same(t, "on the host", global, filled(long, 1))
	same(t, "on the device", r.onDevice(t, global[:3]), []int64{11, 11, 1})

	must(t, r.SetDevice(call, second))
	same(t, "on a device opened later", r.onDevice(t, global), global)
	fails(t, r.EnterData(enter, only(runtime.Create, global[:long+1])), runtime.ErrPartlyPresent, "declared in libsolver.so")

	must(t, r.RemoveImage(image))
	same(t, "present after unloading", r.present(t, global), false)
}

func TestALinkVariableIsAbsentUntilMapped(t *testing.T) {
	r, global := newRig(t), filled(long, 1)
	r.runtime.AddImage(&runtime.Image{Globals: []runtime.Global{{Name: "g", Host: address(global), Bytes: size(global), Link: true}}})
	same(t, "present", r.present(t, global), false)
	must(t, r.compute(parallel, increment(long), clause(runtime.Copy, global)))
	same(t, "values", global, filled(long, 2))
	same(t, "present", r.present(t, global), false)
}
