// Package work offloads from several goroutines, which change system threads as they go.
package work

import (
	"errors"
	"runtime"
	"sync"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/runtime/acc"
)

var kernel = &acc.Kernel{Name: "nothing", Go: func(acc.Args) {}}

func Run() {
	rt := acc.Open()
	var running sync.WaitGroup
	for range 4 {
		running.Go(func() { offload(rt.NewThread()) })
	}
	running.Wait()
	check(rt.Close())
}

func offload(t *acc.Thread) {
	defer t.Close()
	check(t.SetDevice(accprof.Device{Type: accprof.DeviceEmulated}))
	x := make([]byte, 1000)
	t.Push("étape")
	check(t.BeginData(acc.Copy(x).Named("x"))) // line: region
	for range 25 {
		check(t.Parallel(kernel, acc.Present(x))) // line: kernel
		runtime.Gosched()
	}
	check(t.EndData())
	t.Pop()
	if err := t.Update(acc.ToHost(x)); !errors.Is(err, acc.ErrNotPresent) { // line: failure
		panic(err)
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
