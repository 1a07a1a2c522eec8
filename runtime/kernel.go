package runtime

import (
	"cmp"

	"github.com/proflib/proflib/accprof"
)

// Kernel is the code of a compute construct. Back ends may cache by its address, so make one for each construct
// and do not change it.
type Kernel struct {
	// Name is the entry's name in Image, and the name in events.
	Name string
	// Host is the version for the CPU. It gets one slot for each clause, and the type of device that it stands in
	// for: host or emulated. An emulated queue calls it on a goroutine of its own.
	Host func(on accprof.DeviceType, slots []uintptr)
	// Image holds the device's version. It may be nil.
	Image *Image
	// Dims has the sizes that are compiled into the code. They win over a directive's.
	Dims Dims
}

// Dims is a launch's geometry. A 0 leaves the choice to the device.
type Dims struct{ Gangs, Workers, VectorLength uint32 }

func (d Dims) or(other Dims) Dims {
	return Dims{cmp.Or(d.Gangs, other.Gangs), cmp.Or(d.Workers, other.Workers), cmp.Or(d.VectorLength, other.VectorLength)}
}

// Image is device code that is linked as a unit, with its variables. It must not change once in use.
type Image struct {
	// Name is for messages: the executable or library that brought it.
	Name string
	// PTX has the text of each object, with no NUL at the end.
	PTX     []string
	Globals []Global
}

// Global is a variable in a declare directive. It is present on every device once its image has been given to
// [Runtime.AddImage], unless it is a link variable.
type Global struct {
	// Name is the symbol in the image.
	Name        string
	Host, Bytes uintptr
	// Link marks a variable that is absent until a clause maps it. Its symbol is a pointer, which the runtime sets then.
	Link bool
}
