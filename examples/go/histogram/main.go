// Histogram counts bytes from several host threads at once. On a GPU its kernel uses shared memory indexed by
// thread, barriers and atomics: see histogram.ptx.
package main

import (
	_ "embed"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/runtime/acc"
)

const (
	binCount    = 256
	hostThreads = 4
	share       = 1 << 22 // bytes for each host thread
)

//go:embed histogram.ptx
var ptx string

var histogram = &acc.Kernel{Name: "histogram", PTX: ptx, Go: func(args acc.Args) {
	data, bins := acc.SliceAt[byte](args, 0), acc.SliceAt[uint32](args, 1)
	for bin, count := range count(data) {
		atomic.AddUint32(&bins[bin], count) // other threads' kernels add to the same bins
	}
}}

func count(data []byte) []uint32 {
	bins := make([]uint32, binCount)
	for _, b := range data {
		bins[b]++
	}
	return bins
}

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

	shape, err := oneThreadPerBin(t)
	if err != nil {
		return err
	}
	data, bins := make([]byte, hostThreads*share), make([]uint32, binCount)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // never fails

	if err := t.BeginData(acc.Copy(bins).Named("bins")); err != nil {
		return err
	}
	var running sync.WaitGroup
	failures := make([]error, hostThreads)
	for i := range hostThreads {
		running.Go(func() {
			t := rt.NewThread()
			defer t.Close()
			clauses := []acc.Clause{acc.CopyIn(data[i*share:][:share]).Named("data"), acc.Present(bins), acc.Async(i)}
			failures[i] = errors.Join(t.Parallel(histogram, append(clauses, shape...)...), t.Wait(i))
		})
	}
	running.Wait()
	if err := errors.Join(errors.Join(failures...), t.EndData()); err != nil {
		return err
	}

	if !slices.Equal(bins, count(data)) {
		return errors.New("the counts are wrong")
	}
	fmt.Println("histogram:", len(data), "bytes are counted right")
	return nil
}

// oneThreadPerBin makes each worker a warp, with a few gangs for each multiprocessor. Only a GPU needs a shape.
func oneThreadPerBin(t *acc.Thread) ([]acc.Clause, error) {
	device, err := t.Device()
	if err != nil || device.Type != accprof.DeviceNvidia {
		return nil, err
	}
	limits, err := t.Limits(device)
	if err != nil {
		return nil, err
	}
	return []acc.Clause{acc.Gangs(4 * limits.Multiprocessors), acc.Workers(binCount / limits.WarpSize), acc.VectorLength(limits.WarpSize)}, nil
}
