package activity

import (
	"fmt"
	"path/filepath"

	"github.com/proflib/proflib/accprof"
)

// Frame is one level of a host call stack. An inlined call has a Frame of its own.
type Frame struct {
	// Function, File and Line are empty or 0 where the program has no symbols or no debug information.
	Function string
	File     string
	Line     int
	// Module is the path of the executable or library, and Offset the return address within it.
	Module string
	Offset uint64
}

// Location is a short name for the place: "jacobi.c:7", else "relax+0x11d4" with the offset in the module,
// else "a.out+0x11d4".
func (f Frame) Location() string {
	switch {
	case f.File != "" && f.Line > 0:
		return fmt.Sprintf("%s:%d", filepath.Base(f.File), f.Line)
	case f.Function != "":
		return fmt.Sprintf("%s+%#x", f.Function, f.Offset)
	case f.Module != "":
		return fmt.Sprintf("%s+%#x", filepath.Base(f.Module), f.Offset)
	}
	return "unknown"
}

// Stack is a host call stack, innermost frame first, without the frames of the runtime and of tools.
type Stack struct{ Frames []Frame }

// Range is a name that the program gave to part of its run, within the ranges round it.
type Range struct {
	Name   string
	Parent *Range
}

// Site is one directive or API call in the program. In one stream of spans, equal sites are one pointer,
// whatever their process. Module and Offset are set only where there is no line.
type Site struct {
	Frame
	Construct accprof.Construct
}

// String names the site, such as "parallel jacobi.c:7".
func (s *Site) String() string { return s.Construct.String() + " " + s.Location() }
