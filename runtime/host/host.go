// Package host is the back end for the CPU itself. Memory is shared, so no data moves, and a kernel runs at once
// on the calling thread, whatever its queue.
package host

import (
	"errors"
	"fmt"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/runtime"
	"github.com/proflib/proflib/runtime/internal/heap"
)

// New returns the back end, which has one device.
func New() runtime.Backend { return backend{} }

type backend struct{}

func (backend) Type() accprof.DeviceType { return accprof.DeviceHost }
func (backend) Count() (int, error)      { return 1, nil }

// Properties gives no memory sizes: the device has none of its own.
func (backend) Properties(int) (runtime.Properties, error) {
	return runtime.Properties{Name: "host", Vendor: "proflib", Driver: "1.0", SharedMemory: true}, nil
}

func (backend) FreeMemory(int) (uint64, error) { return 0, nil }

func (backend) Open(int, runtime.Services) (runtime.Device, error) { return new(device), nil }

type device struct{ heap.Heap }

func (*device) API() accprof.API                       { return accprof.API{Kind: accprof.APINone, Vendor: -1} }
func (d *device) NewSession() (runtime.Session, error) { return session{&d.Heap}, nil }
func (*device) Flush()                                 {}

// session's work is done when its call returns, so there is nothing to wait for, and no queue.
type session struct{ memory *heap.Heap }

func (s session) Alloc(bytes uintptr) (uintptr, error) {
	memory, err := s.memory.Alloc(bytes)
	return heap.Address(memory), err
}

func (s session) Free(_ runtime.Queue, address, _ uintptr) error { return s.memory.Free(address) }

func (s session) Upload(op runtime.Op, to uintptr, from []byte) error {
	return s.Copy(op, to, heap.Address(from), uintptr(len(from)))
}

func (s session) Download(op runtime.Op, to []byte, from uintptr) error {
	return s.Copy(op, heap.Address(to), from, uintptr(len(to)))
}

func (session) Copy(_ runtime.Op, to, from, bytes uintptr) error {
	copy(heap.At(to, bytes), heap.At(from, bytes))
	return nil
}

func (session) Load(image *runtime.Image) (globals []uintptr, _ error) {
	for _, global := range image.Globals {
		globals = append(globals, global.Host)
	}
	return globals, nil
}

func (session) Prepare(l *runtime.Launch) error {
	if l.Kernel.Host == nil {
		return fmt.Errorf("kernel %s has no version for the host", l.Kernel.Name)
	}
	l.Address = heap.Address(l.Arguments)
	return nil
}

func (session) Launch(l *runtime.Launch) error {
	l.Kernel.Host(accprof.DeviceHost, l.SlotArray())
	return nil
}

func (session) NewQueue(accprof.Async) (runtime.Queue, error) { return nil, errors.ErrUnsupported }

func (session) Unload(*runtime.Image) error      { return nil }
func (session) Release(*runtime.Launch)          {}
func (session) Wait(runtime.Queue) error         { return nil }
func (session) Done(runtime.Queue) (bool, error) { return true, nil }
func (session) Order(_, _ runtime.Queue) error   { return nil }
func (session) Close() error                     { return nil }
