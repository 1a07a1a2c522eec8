package runtime_test

import (
	"errors"
	"testing"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/runtime"
)

func TestDevicesAreCountedAndDescribedBeforeInit(t *testing.T) {
	r := newRig(t)
	r.record()
	for deviceType, want := range map[accprof.DeviceType]int{
		accprof.DeviceHost: 1, accprof.DeviceEmulated: 2, accprof.DeviceNotHost: 2, accprof.DeviceDefault: 2, accprof.DeviceNvidia: 0,
	} {
		same(t, deviceType.String(), r.NumDevices(deviceType), want)
	}
	properties, err := r.Properties(second)
	must(t, err)
	same(t, "memory", properties.Memory, deviceMemory)
	_, err = r.Properties(accprof.Device{Type: accprof.DeviceEmulated, Number: 2})
	fails(t, err, runtime.ErrDeviceUnavailable)
	must(t, r.SetDevice(call, second))
	same(t, "devices opened", r.spy.opened.Load(), 0)
	same(t, "events", r.story(), "")
}

func TestVariablesChooseTheDevice(t *testing.T) {
	for _, c := range []struct{ deviceType, number, want string }{
		{"", "", "host:0"},
		{"default", "0", "host:0"},
		{" Emulated ", " 1 ", "emulated:1"},
		{"emulated", "second", "emulated:0"},
		{"emulated", "2", "prog.c:1: there is no device emulated:2; ACC_DEVICE_NUM and acc_set_device_num take 0 to 1"},
		{"fpga", "", `prog.c:1: ACC_DEVICE_TYPE="fpga" names no type of device here; use one of host, emulated`},
	} {
		t.Setenv("ACC_DEVICE_TYPE", c.deviceType)
		t.Setenv("ACC_DEVICE_NUM", c.number)
		device, err := startRig().Device(call)
		got := device.String()
		if err != nil {
			got = err.Error()
		}
		same(t, c.deviceType, got, c.want)
	}
}

func TestEachDeviceHasItsOwnData(t *testing.T) {
	r, a := newRig(t), filled(long, 1)
	must(t, r.BeginData(data, only(runtime.Copy, a)))
	must(t, r.compute(parallel, increment(long), clause(runtime.Present, a)))
	earlier := r.runtime.NewThread()
	must(t, earlier.Wait(waitFor()))

	must(t, r.SetDevice(call, second))
	same(t, "present on the second", r.present(t, a), false)
	same(t, "open devices", r.spy.devices.Load(), 2)
	for thread, want := range map[*runtime.Thread]accprof.Device{earlier: first, r.runtime.NewThread(): second} {
		device, err := thread.Device(call)
		must(t, err)
		same(t, "another thread's device", device, want)
	}
	fails(t, earlier.EndData(), runtime.ErrInvalidArgument)
	must(t, r.EndData())
	same(t, "the region ends where it began", a, filled(long, 2))

	must(t, r.SetDeviceType(call, accprof.DeviceHost))
	number, err := r.DeviceNumber(call, accprof.DeviceEmulated)
	must(t, err)
	same(t, "remembered number", number, 1)
}

func TestSessionsComeAndGoWithThreads(t *testing.T) {
	r := newRig(t)
	threads := []*runtime.Thread{r.runtime.NewThread(), r.runtime.NewThread(), r.runtime.NewThread()}
	same(t, "sessions before any use", r.spy.sessions.Load(), 0)
	for _, thread := range threads {
		for _, device := range []accprof.Device{first, second, first} {
			must(t, thread.SetDevice(call, device))
			must(t, thread.Wait(waitFor()))
		}
	}
	same(t, "sessions", r.spy.sessions.Load(), 6)
	must(t, threads[0].Close())
	same(t, "sessions after a thread has left", r.spy.sessions.Load(), 4)

	must(t, r.Shutdown(call, accprof.DeviceEmulated))
	must(t, threads[1].Close())
	same(t, "sessions and devices after shutdown", []int64{r.spy.sessions.Load(), r.spy.devices.Load()}, []int64{0, 0})
	must(t, threads[2].Wait(waitFor()))
	same(t, "sessions and devices after new use", []int64{r.spy.sessions.Load(), r.spy.devices.Load()}, []int64{1, 1})
}

func TestShutdownThenInit(t *testing.T) {
	r, a, b := newRig(t), filled(long, 1), filled(long, 1)
	must(t, r.BeginData(data, only(runtime.Copy, a)))
	fails(t, r.Shutdown(call, accprof.DeviceNone), runtime.ErrDeviceShutdown, "data region at prog.c:20")
	must(t, r.compute(async(parallel, 1), increment(long), clause(runtime.Copy, b)))

	must(t, r.runtime.NewThread().Shutdown(call, accprof.DeviceNone))
	same(t, "queued work is done", b, filled(long, 2))
	same(t, "memory in use", r.used(t), 0)
	must(t, r.Init(call, accprof.DeviceEmulated))
	must(t, r.EndData())
	same(t, "present", r.present(t, a), false)
	must(t, r.compute(parallel, increment(long), clause(runtime.Copy, a)))
	same(t, "a", a, filled(long, 2))
	same(t, "openings", r.spy.opened.Load(), 2)
}

func TestADeviceThatFailsToOpenIsTriedAgain(t *testing.T) {
	r := newRig(t)
	r.record()
	r.spy.openError = errors.New("it is busy")
	fails(t, r.compute(parallel, idle), runtime.ErrDeviceInit, "prog.c:10: cannot open device emulated:0: it is busy")
	same(t, "events", r.story(), "device_init*() error*")
	r.spy.openError = nil
	must(t, r.compute(parallel, idle))
}

func TestHandles(t *testing.T) {
	r := newRig(t)
	api, err := r.API(call)
	must(t, err)
	same(t, "handles", api, spyAPI)
	handle, err := r.QueueHandle(async(call, 1))
	must(t, err)
	same(t, "handle of an unused queue", handle, 0)
	adopted, err := r.SetQueueHandle(async(call, 1), 0x1234)
	must(t, err)
	same(t, "an emulated queue takes a stream", adopted, false)
}

func TestAbortWaitsForNothing(t *testing.T) {
	r := recordingRig(t)
	r.hold(t, 1)
	r.take()
	r.AbortRuntime()
	same(t, "events", r.story(), "device_shutdown*() runtime_shutdown*")
}
