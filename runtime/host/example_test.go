package host_test

import (
	"fmt"
	"log"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/runtime"
	"github.com/proflib/proflib/runtime/host"
)

func ExampleNew() {
	thread := runtime.New(runtime.Config{Backends: []runtime.Backend{host.New()}}).NewThread()
	defer thread.Close()

	kernel := &runtime.Kernel{Host: func(on accprof.DeviceType, slots []uintptr) { fmt.Println(on, slots) }}
	directive := runtime.Directive{Construct: accprof.ConstructParallel, Async: accprof.AsyncSync, OnHost: true}
	if err := thread.Compute(directive, kernel, runtime.Dims{}, []runtime.Clause{{Kind: runtime.Value, Host: 42}}); err != nil {
		log.Fatal(err)
	}
	// Output: host [42]
}
