package runtime_test

import (
	"fmt"
	"log"
	"unsafe"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/runtime"
	"github.com/proflib/proflib/runtime/emulated"
	"github.com/proflib/proflib/runtime/host"
)

// A front end turns "#pragma acc enter data copyin(grid)" into a Directive and a Clause.
func Example() {
	var events accprof.Dispatcher
	show := accprof.NewCallback(func(e *accprof.Event) { fmt.Println(e.Type, e.Data.Variable, e.Data.Bytes) })
	events.Register(accprof.Create, show)
	events.Register(accprof.EnqueueUploadStart, show)

	rt := runtime.New(runtime.Config{Backends: []runtime.Backend{host.New(), emulated.New(emulated.Config{})}, Events: &events})
	thread := rt.NewThread()
	defer thread.Close()
	if err := thread.SetDeviceType(runtime.Call(0), accprof.DeviceEmulated); err != nil {
		log.Fatal(err)
	}

	grid := unsafe.Pointer(new([100]float64))
	directive := runtime.Directive{Construct: accprof.ConstructEnterData, Async: accprof.AsyncSync}
	copyIn := runtime.Clause{Kind: runtime.CopyIn, Name: "grid", Host: uintptr(grid), Bytes: 800, Object: grid}
	if err := thread.EnterData(directive, []runtime.Clause{copyIn}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// create grid 800
	// enqueue_upload_start grid 800
}
