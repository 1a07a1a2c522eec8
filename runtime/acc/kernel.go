package acc

import (
	"fmt"
	"reflect"
	"sync"
	"unsafe"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/runtime"
)

// Kernel is the code of a compute construct. Make each once, and do not change or copy it after its first launch.
//
// Its arguments are the data and Value clauses of the launch, in their order.
type Kernel struct {
	// Name is shown in events, and is the name of the entry in PTX.
	Name string
	// Go is the version for the host and emulated devices. It runs once, whatever the geometry, and maybe on
	// another goroutine. On an emulated device its panic is an [ErrExecution].
	Go func(Args)
	// PTX is the version for NVIDIA GPUs. The entry's one parameter is the 64-bit address of an array of 64-bit
	// slots, which it must not change. With n arguments, slot i has argument i: a slice's device address, or a
	// Value in its low bytes. Slot n+i has that slice's length.
	PTX string

	once     sync.Once
	compiled runtime.Kernel
}

func (k *Kernel) compile() {
	k.compiled.Name = k.Name
	if k.Go != nil {
		k.compiled.Host = func(_ accprof.DeviceType, slots []uintptr) { k.Go(Args{slots}) }
	}
	if k.PTX != "" {
		k.compiled.Image = &runtime.Image{Name: "kernel " + k.Name, PTX: []string{k.PTX}}
	}
}

// Parallel maps the data, runs the kernel on the current device, and unmaps the data. It takes Create, CopyIn,
// CopyOut, Copy, Present, Value, Gangs, Workers, VectorLength, Async, After and If.
func (t *Thread) Parallel(k *Kernel, clauses ...Clause) error {
	site := t.enter()
	defer t.leave()
	k.once.Do(k.compile)
	return t.do(site, accprof.ConstructParallel, clauses, func(d *directive) error {
		d.describeArguments(clauses, func(c *Clause) uintptr { return uintptr(c.number) })
		d.describeArguments(clauses, func(c *Clause) uintptr { return c.datatype.id })
		return t.thread.Compute(d.Directive, &k.compiled, d.dims, d.clauses)
	})
}

// describeArguments adds a slot for each argument. Lengths and types go this way because a queued kernel
// outlives its clauses.
func (d *directive) describeArguments(clauses []Clause, slot func(*Clause) uintptr) {
	for i := range clauses {
		if c := &clauses[i]; c.datatype != nil {
			d.clauses = append(d.clauses, runtime.Clause{Kind: runtime.Value, Host: slot(c)})
		}
	}
}

// Args is a kernel's arguments, for [SliceAt] and [ValueAt].
type Args struct {
	// slots has the arguments, then their lengths, then their types.
	slots []uintptr
}

func (a Args) at(i int, wanted reflect.Type) (slot *uintptr, length uintptr) {
	count := len(a.slots) / 3
	if i < 0 || i >= count {
		panic(fmt.Sprintf("acc: the kernel asks for argument %d, and was given %d", i, count))
	}
	if a.slots[2*count+i] != datatypeOf(wanted).id {
		panic(fmt.Sprintf("acc: argument %d of the kernel is not of type %v", i, wanted))
	}
	return &a.slots[i], a.slots[count+i]
}

// SliceAt returns the device's copy of argument i, counted from 0, which is valid until the kernel returns. It
// panics unless that is a []E.
func SliceAt[E any](args Args, i int) []E {
	slot, length := args.at(i, reflect.TypeFor[[]E]())
	if *slot == 0 { // no bytes
		return make([]E, length)
	}
	return unsafe.Slice(*(**E)(unsafe.Pointer(slot)), length)
}

// ValueAt returns argument i, counted from 0. It panics unless that is a [Value] of type T.
func ValueAt[T Scalar](args Args, i int) T {
	slot, _ := args.at(i, reflect.TypeFor[T]())
	return *(*T)(unsafe.Pointer(slot))
}
