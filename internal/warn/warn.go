// Package warn writes to the standard error of a program that a library of ours is in. Packages whose C code
// includes its headers import it too.
package warn

// #include "warn.h"
import "C"

import "unsafe"

// Print writes a message and a newline. Unlike os.Stderr, it does not end the process if that is a broken pipe.
func Print(message string) {
	text := []byte("proflib: " + message + "\n")
	C.proflib_warn_text((*C.char)(unsafe.Pointer(&text[0])), C.size_t(len(text)))
}
