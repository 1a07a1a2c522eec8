// Pipeline squares an array in chunks, on two devices if there are two. Each device has a goroutine and three
// queues, so that one chunk's copies overlap another's kernel.
package main

import (
	_ "embed"
	"errors"
	"fmt"
	"log"
	"slices"
	"sync"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/runtime/acc"
)

const chunks, chunkLength = 16, 1 << 16

// The queues.
const (
	uploads = iota
	kernels
	downloads
)

//go:embed square.ptx
var ptx string

var square = &acc.Kernel{Name: "square", PTX: ptx, Go: func(args acc.Args) {
	x := acc.SliceAt[uint64](args, 0)
	for i := range x {
		x[i] *= x[i]
	}
}}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	rt := acc.Open()
	defer rt.Close()
	t := rt.NewThread()
	defer t.Close()

	values := make([]uint64, chunks*chunkLength)
	for i := range values {
		values[i] = uint64(i)
	}
	devices := 1
	if t.NumDevices(accprof.DeviceCurrent) > 1 {
		devices = 2
	}
	var running sync.WaitGroup
	failures, share := make([]error, devices), len(values)/devices
	for device := range devices {
		running.Go(func() { failures[device] = stream(rt, device, values[device*share:][:share]) })
	}
	running.Wait()
	if err := errors.Join(failures...); err != nil {
		return err
	}

	for i, got := range values {
		if want := uint64(i) * uint64(i); got != want {
			return fmt.Errorf("value %d is %d, not %d", i, got, want)
		}
	}
	fmt.Printf("pipeline: %d chunks are right; devices: %d\n", chunks, devices)
	return nil
}

func stream(rt *acc.Runtime, device int, values []uint64) error {
	t := rt.NewThread()
	defer t.Close()
	if err := t.SetDevice(accprof.Device{Number: device}); err != nil {
		return err
	}
	t.Push("stream")
	defer t.Pop()

	for chunk := range slices.Chunk(values, chunkLength) {
		if err := t.EnterData(acc.CopyIn(chunk).Named("chunk"), acc.Async(uploads)); err != nil {
			return err
		}
		if err := t.Parallel(square, acc.Present(chunk), acc.After(uploads), acc.Async(kernels)); err != nil {
			return err
		}
		if err := t.ExitData(acc.CopyOut(chunk), acc.After(kernels), acc.Async(downloads)); err != nil {
			return err
		}
	}
	return t.Wait(downloads)
}
