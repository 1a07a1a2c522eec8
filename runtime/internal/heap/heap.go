// Package heap is the device memory of the back ends that run on the CPU.
package heap

import (
	"errors"
	"sync"
	"unsafe"

	"github.com/tidwall/btree"
	"golang.org/x/sys/unix"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/runtime"
)

// mappedBytes is the size from which memory comes from the system, which can refuse it without ending the process.
const mappedBytes = 256 << 10

// Heap hands out memory by address. The zero value is ready, and it is safe for concurrent use.
type Heap struct {
	mu     sync.Mutex
	blocks btree.Map[uintptr, []byte]
}

// Address is where memory starts.
func Address(memory []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(memory))) }

// Alloc returns memory aligned to [runtime.Alignment].
func (h *Heap) Alloc(bytes uintptr) (memory []byte, err error) {
	if bytes < mappedBytes {
		memory = make([]byte, bytes+runtime.Alignment)
		memory = memory[-Address(memory)%runtime.Alignment:][:bytes]
	} else if memory, err = unix.Mmap(-1, 0, int(bytes), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON); err != nil {
		return nil, &runtime.Error{Code: accprof.ErrorOutOfMemory, Err: err}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.blocks.Set(Address(memory), memory)
	return memory, nil
}

// Free takes back what Alloc gave.
func (h *Heap) Free(address uintptr) error {
	h.mu.Lock()
	memory, _ := h.blocks.Delete(address)
	h.mu.Unlock()
	if len(memory) < mappedBytes {
		return nil
	}
	return unix.Munmap(memory)
}

// Find returns the memory at an address, or nil unless it all lies in one allocation.
func (h *Heap) Find(address, bytes uintptr) (found []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.blocks.Descend(address, func(start uintptr, memory []byte) bool {
		if offset, size := address-start, uintptr(len(memory)); offset < size && bytes <= size-offset {
			found = memory[offset : offset+bytes]
		}
		return false
	})
	return found
}

// Close frees everything. Nothing else may use the Heap meanwhile.
func (h *Heap) Close() (err error) {
	for _, address := range h.blocks.Keys() {
		err = errors.Join(err, h.Free(address))
	}
	return err
}

// At views memory that its owner keeps alive.
func At(address, bytes uintptr) []byte {
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), bytes)
}
