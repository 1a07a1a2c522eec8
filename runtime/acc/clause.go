package acc

import (
	"math/bits"
	"reflect"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/proflib/proflib/accprof"
)

// Clause is one clause of a directive: data, a value for a kernel, or a setting such as [Async]. The zero Clause
// does nothing.
//
// Data is a slice whose elements hold no pointers, strings, slices, maps, interfaces or functions. While it is
// on a device, so is each of its subslices, and it is not garbage collected. An empty slice does nothing.
type Clause struct {
	kind     kind
	datatype *datatype
	data     unsafe.Pointer
	// number is a slice's length, a Value's bits, or a setting.
	number int
	name   string
}

// Named gives the data a name, for events and errors.
func (c Clause) Named(name string) Clause {
	c.name = name
	return c
}

// Create makes room for s on the device, unless it is there already. The contents are undefined.
func Create[E any](s []E) Clause { return dataClause(create, s) }

// CopyIn is [Create], and copies s to the device if it was not there.
func CopyIn[E any](s []E) Clause { return dataClause(copyIn, s) }

// CopyOut is [Create], and copies s back when its last use on the device ends.
func CopyOut[E any](s []E) Clause { return dataClause(copyOut, s) }

// Copy is [CopyIn] and [CopyOut].
func Copy[E any](s []E) Clause { return dataClause(copyBoth, s) }

// Present uses s where it is on the device, and gives [ErrNotPresent] if it is not.
func Present[E any](s []E) Clause { return dataClause(present, s) }

// Delete ends a use of s in [Thread.ExitData], without copying it.
func Delete[E any](s []E) Clause { return dataClause(remove, s) }

// ToDevice makes [Thread.Update] copy s to the device.
func ToDevice[E any](s []E) Clause { return dataClause(toDevice, s) }

// ToHost makes [Thread.Update] copy s from the device.
func ToHost[E any](s []E) Clause { return dataClause(toHost, s) }

func dataClause[E any](k kind, s []E) Clause {
	c := Clause{kind: k, datatype: datatypeOf(reflect.TypeFor[[]E]()), number: len(s)}
	if len(s) > 0 && c.datatype.elementBytes > 0 {
		c.data = unsafe.Pointer(&s[0])
	}
	return c
}

// Scalar is a type that fits in a kernel's slot.
type Scalar interface {
	~bool | ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr | ~float32 | ~float64
}

// Value passes v to a kernel.
func Value[T Scalar](v T) Clause {
	c := Clause{kind: value, datatype: datatypeOf(reflect.TypeFor[T]())}
	*(*T)(unsafe.Pointer(&c.number)) = v
	return c
}

// DefaultQueue stands for the thread's default queue: at first one that no number names. See [Thread.SetDefaultQueue].
const DefaultQueue = int(accprof.AsyncNoValue)

// Async puts the directive's work on a queue, numbered from 0, and returns without waiting. Uploads have been
// read by then. Until [Thread.Wait], leave alone what the queue downloads.
func Async(queue int) Clause { return Clause{kind: async, number: queue} }

// After starts the directive's work once that now on a queue is done. It may be given several times.
func After(queue int) Clause { return Clause{kind: after, number: queue} }

// If does nothing when true. When false, a kernel runs on the host with the host's data, and no data moves.
func If(condition bool) Clause {
	if condition {
		return Clause{}
	}
	return Clause{kind: onHost}
}

// Finalize makes [Thread.ExitData] undo every [Thread.EnterData] of its data, and not just one.
func Finalize() Clause { return Clause{kind: finalize} }

// IfPresent makes [Thread.Update] pass over data that is not on the device.
func IfPresent() Clause { return Clause{kind: ifPresent} }

// Gangs is the number of thread blocks on a GPU. Without it, or with 0, the device chooses.
func Gangs(n int) Clause { return Clause{kind: gangs, number: n} }

// Workers is the number of rows in a thread block (%ntid.y).
func Workers(n int) Clause { return Clause{kind: workers, number: n} }

// VectorLength is the number of threads in a row (%ntid.x).
func VectorLength(n int) Clause { return Clause{kind: vectorLength, number: n} }

// datatype is what has been worked out about the type of a slice or Value.
type datatype struct {
	reflect.Type
	// id stands for the type in a slot.
	id           uintptr
	elementBytes uintptr
	alignLog2    uint8
	hasPointers  bool
}

var (
	datatypes     sync.Map // from reflect.Type
	datatypeCount atomic.Uintptr
)

func datatypeOf(t reflect.Type) *datatype {
	known, ok := datatypes.Load(t)
	if !ok {
		d := &datatype{Type: t, id: datatypeCount.Add(1)}
		if t.Kind() == reflect.Slice {
			element := t.Elem()
			d.elementBytes, d.alignLog2, d.hasPointers = element.Size(), uint8(bits.TrailingZeros(uint(element.Align()))), hasPointers(element)
		}
		known, _ = datatypes.LoadOrStore(t, d)
	}
	return known.(*datatype)
}

func hasPointers(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return t.Len() > 0 && hasPointers(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if hasPointers(field.Type) {
				return true
			}
		}
		return false
	}
	return t.Kind() > reflect.Complex128 // the kinds up to there are numbers
}
