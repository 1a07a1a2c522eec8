// Stencil lets heat spread along a rod. A data region keeps the rod on the device between the steps, and named
// ranges show the phases in a profile.
package main

import (
	_ "embed"
	"errors"
	"fmt"
	"log"
	"slices"

	"github.com/proflib/proflib/runtime/acc"
)

const points, steps = 1 << 16, 100

//go:embed smooth.ptx
var ptx string

var kernel = &acc.Kernel{Name: "smooth", PTX: ptx, Go: func(args acc.Args) {
	smooth(acc.SliceAt[float64](args, 0), acc.SliceAt[float64](args, 1))
}}

func smooth(from, to []float64) {
	for i := 1; i < len(to)-1; i++ {
		to[i] = (from[i-1] + from[i+1] + 2*from[i]) / 4
	}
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

	rod := make([]float64, points)
	rod[points/2] = 1000
	want := slices.Clone(rod)
	if err := solve(t, rod); err != nil {
		return err
	}

	t.Push("check")
	defer t.Pop()
	next := slices.Clone(want)
	for range steps {
		smooth(want, next)
		want, next = next, want
	}
	if !slices.Equal(rod, want) {
		return errors.New("the device and the host disagree")
	}
	fmt.Printf("stencil: the peak after %d steps is %.2f\n", steps, rod[points/2])
	return nil
}

func solve(t *acc.Thread, rod []float64) (err error) {
	t.Push("solve")
	defer t.Pop()

	next := slices.Clone(rod)
	if err := t.BeginData(acc.Copy(rod).Named("rod"), acc.CopyIn(next).Named("next")); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.EndData()) }()
	for range steps { // an even number, so the result is in the caller's slice
		if err := t.Parallel(kernel, acc.Present(rod), acc.Present(next)); err != nil {
			return err
		}
		rod, next = next, rod
	}
	return nil
}
