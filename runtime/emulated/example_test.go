package emulated_test

import (
	"fmt"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/runtime"
	"github.com/proflib/proflib/runtime/emulated"
	"github.com/proflib/proflib/runtime/host"
)

func ExampleNew() {
	backends := []runtime.Backend{host.New(), emulated.New(emulated.Config{Devices: 4, Memory: 1000})}
	thread := runtime.New(runtime.Config{Backends: backends}).NewThread()
	defer thread.Close()
	fmt.Println(thread.SetDevice(runtime.Call(0), accprof.Device{Type: accprof.DeviceEmulated, Number: 3}))

	_, err := thread.Malloc(runtime.Call(0), 2000)
	fmt.Println(err)
	// Output:
	// <nil>
	// emulated:3 has no room for 2000 bytes: it has 1000 bytes in all (PROFLIB_EMULATED_MEMORY); the program holds no other memory there
}
