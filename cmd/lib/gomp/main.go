// Command gomp is libproflib_gomp.so: the Go half of the runtime, which libproflib_runtime.so opens at first use.
package main

import _ "github.com/proflib/proflib/runtime/gomp"

func main() {}
