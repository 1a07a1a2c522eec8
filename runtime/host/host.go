// Package host is the back end for the CPU itself. Memory is shared, so no data moves, and a kernel runs at once
// on the calling thread, whatever its queue.
package host

import (
	"errors"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/runtime"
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

func (backend) Open(int, runtime.Services) (runtime.Device, error) {
	return &device{allocations: map[uintptr][]byte{}}, nil
}

type device struct {
	mu          sync.Mutex
	allocations map[uintptr][]byte
}

func (*device) API() accprof.API                       { return accprof.API{Kind: accprof.APINone, Vendor: -1} }
func (d *device) NewSession() (runtime.Session, error) { return session{d}, nil }
func (*device) Flush()                                 {}

func (d *device) Close() (err error) {
	for _, memory := range d.allocations {
		err = errors.Join(err, release(memory))
	}
	return err
}

type session struct{ *device }

// mappedBytes is the size from which memory comes from the system, which can refuse it without ending the process.
const mappedBytes = 256 << 10

func (s session) Alloc(bytes uintptr) (uintptr, error) {
	var memory []byte
	if bytes < mappedBytes-runtime.Alignment {
		memory = make([]byte, bytes+runtime.Alignment)
	} else {
		var err error
		if memory, err = unix.Mmap(-1, 0, int(max(bytes, mappedBytes)), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON); err != nil {
			return 0, &runtime.Error{Code: accprof.ErrorOutOfMemory, Err: err}
		}
	}
	address := (uintptr(unsafe.Pointer(&memory[0])) + runtime.Alignment - 1) &^ (runtime.Alignment - 1)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.allocations[address] = memory
	return address, nil
}
