package acc_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/runtime/acc"
)

var scale = &acc.Kernel{Name: "scale", Go: func(args acc.Args) {
	x, factor := acc.SliceAt[float64](args, 0), acc.ValueAt[float64](args, 1)
	for i := range x {
		x[i] *= factor
	}
}}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	rt := acc.Open()
	defer rt.Close()
	t := rt.NewThread()
	defer t.Close()
	check(t.SetDevice(accprof.Device{Type: accprof.DeviceEmulated}))

	x := []float64{1, 2, 3}
	check(t.Parallel(scale, acc.Copy(x), acc.Value(10.0)))
	fmt.Println(x)
	// Output: [10 20 30]
}

// The data stays on the device between the kernels, and comes back at the region's end.
func ExampleThread_BeginData() {
	rt := acc.Open()
	defer rt.Close()
	t := rt.NewThread()
	defer t.Close()
	check(t.SetDevice(accprof.Device{Type: accprof.DeviceEmulated}))

	x := []float64{1, 2, 3}
	check(t.BeginData(acc.Copy(x)))
	for range 3 {
		check(t.Parallel(scale, acc.Present(x), acc.Value(2.0), acc.Async(1)))
	}
	check(t.Wait(1))
	fmt.Println(x)
	check(t.EndData())
	fmt.Println(x)

	err := t.Parallel(scale, acc.Present(x), acc.Value(2.0))
	fmt.Println(errors.Is(err, acc.ErrNotPresent))
	// Output:
	// [1 2 3]
	// [8 16 24]
	// true
}

func ExampleThread_Registry() {
	rt := acc.Open()
	defer rt.Close()
	t := rt.NewThread()
	defer t.Close()
	check(t.SetDevice(accprof.Device{Type: accprof.DeviceEmulated}))

	t.Registry().Register(accprof.EnqueueUploadStart, accprof.NewCallback(func(e *accprof.Event) {
		fmt.Println(e.Data.Bytes, "bytes of", e.Data.Variable, "to", e.Device)
	}))
	check(t.EnterData(acc.CopyIn(make([]float32, 1000)).Named("grid")))
	// Output: 4000 bytes of grid to emulated:0
}
