package emulated

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/runtime"
	"github.com/proflib/proflib/runtime/internal/heap"
)

const wordBytes = unsafe.Sizeof(uintptr(0))

// global is a variable of a declare directive, in both memories. A link variable has only its pointer here.
type global struct {
	image        *runtime.Image
	host, device []byte
}

func (d *device) loadedGlobals() []global {
	if globals := d.globals.Load(); globals != nil {
		return *globals
	}
	return nil
}

// Load starts each global with the host's value, since the image's own is in code that is never read.
func (s session) Load(image *runtime.Image) (addresses []uintptr, _ error) {
	s.backend.swapping.Lock()
	defer s.backend.swapping.Unlock()
	globals := slices.Clone(s.loadedGlobals())
	for _, variable := range image.Globals {
		g := global{image: image}
		if !variable.Link {
			g.host = heap.At(variable.Host, variable.Bytes)
		}
		var err error
		if g.device, err = s.memory.Alloc(max(uintptr(len(g.host)), wordBytes)); err != nil {
			return nil, err
		}
		copy(g.device, g.host)
		globals, addresses = append(globals, g), append(addresses, heap.Address(g.device))
	}
	s.globals.Store(&globals)
	return addresses, nil
}

func (s session) Unload(image *runtime.Image) (err error) {
	s.backend.swapping.Lock()
	defer s.backend.swapping.Unlock()
	globals := slices.DeleteFunc(slices.Clone(s.loadedGlobals()), func(g global) bool {
		if g.image == image {
			err = errors.Join(err, s.memory.Free(heap.Address(g.device)))
		}
		return g.image == image
	})
	s.globals.Store(&globals)
	return err
}

// Prepare leaves the geometry as it was asked for: the body runs once, whatever that is.
func (s session) Prepare(l *runtime.Launch) error {
	if l.Kernel.Host == nil {
		return fmt.Errorf("kernel %s has no version for the CPU", l.Kernel.Name)
	}
	memory, err := s.memory.Alloc(max(uintptr(len(l.Arguments)), wordBytes))
	l.Address = heap.Address(memory)
	return err
}

func (s session) Release(l *runtime.Launch) {
	address := l.Address
	_ = s.afterWork(l.Queue, func() error { return s.memory.Free(address) }) // arguments are too small to be mapped
}

func (s session) Launch(l *runtime.Launch) error {
	arguments := s.memory.Find(l.Address, uintptr(len(l.Arguments)))
	copy(arguments, l.Arguments)
	kernel, site, slots := l.Kernel, l.Site, unsafe.Slice((*uintptr)(unsafe.Pointer(unsafe.SliceData(arguments))), l.Slots)
	run := s.timed(l.Op, accprof.WorkKernel, 0, func() error { return s.call(kernel, site, slots) })
	if !slices.ContainsFunc(s.loadedGlobals(), func(g global) bool { return len(g.host) > 0 }) {
		s.run(l.Queue, 0, run)
		return nil
	}
	// Host code names a global's host variable, so the two copies change places round the call. The program
	// must not see that, which makes the kernel synchronous.
	s.run(nil, 0, func() error {
		s.backend.swapping.Lock()
		defer s.backend.swapping.Unlock()
		globals := s.loadedGlobals()
		redirect(slots, globals)
		swap(globals)
		defer swap(globals)
		return run()
	})
	return nil
}

// call makes a Go kernel's panic a device fault.
func (d *device) call(kernel *runtime.Kernel, site runtime.Site, slots []uintptr) (fault error) {
	defer func() {
		if cause := recover(); cause != nil {
			fault = runtime.Errorf(accprof.ErrorExecution, "kernel %s, launched at %s, panicked: %v", kernel.Name, d.services.Locate(site), cause)
		}
	}()
	kernel.Host(accprof.DeviceEmulated, slots)
	return nil
}

// redirect makes the slots that point into a global follow it to the host's variable.
func redirect(slots []uintptr, globals []global) {
	for _, g := range globals {
		for i, slot := range slots {
			if offset := slot - heap.Address(g.device); offset < uintptr(len(g.host)) {
				slots[i] = heap.Address(g.host) + offset
			}
		}
	}
}

// swap writes only what differs, because a constant may lie in read-only memory.
func swap(globals []global) {
	for _, g := range globals {
		for i, onHost := range g.host {
			if onHost != g.device[i] {
				g.host[i], g.device[i] = g.device[i], onHost
			}
		}
	}
}
