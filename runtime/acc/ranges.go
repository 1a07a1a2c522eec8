package acc

// #cgo CFLAGS: -I../../include
// #cgo LDFLAGS: -ldl
// #include <stdlib.h>
// #include "ranges.h"
import "C"

import (
	"unsafe"

	_ "github.com/proflib/proflib/include" // rebuilds this package when a header changes
)

// Push opens a named range of the thread's time, for profiles. Ranges nest. Without a tool it does nothing.
func (t *Thread) Push(name string) {
	if t.caller == nil {
		return
	}
	t.enter()
	defer t.leave()
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	C.proflib_acc_push(text)
}

// Pop closes the thread's innermost range.
func (t *Thread) Pop() {
	if t.caller == nil {
		return
	}
	t.enter()
	defer t.leave()
	C.proflib_acc_pop()
}
