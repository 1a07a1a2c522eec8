// Bare is the least that a call from C into Go can cost.
package main

import "C"

import "unsafe"

//export bareCallback
func bareCallback(prof, info, api unsafe.Pointer) {}

func main() {}
