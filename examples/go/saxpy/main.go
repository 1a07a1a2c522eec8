// Saxpy computes y = a*x + y on a device, and checks the answer.
package main

import (
	_ "embed"
	"fmt"
	"log"

	"github.com/proflib/proflib/runtime/acc"
)

//go:embed saxpy.ptx
var ptx string

var saxpy = &acc.Kernel{Name: "saxpy", PTX: ptx, Go: func(args acc.Args) {
	a, x, y := acc.ValueAt[float32](args, 0), acc.SliceAt[float32](args, 1), acc.SliceAt[float32](args, 2)
	for i := range y {
		y[i] += a * x[i]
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

	const n = 1 << 20
	x, y := make([]float32, n), make([]float32, n)
	for i := range x {
		x[i], y[i] = float32(i), 1
	}
	if err := t.Parallel(saxpy, acc.Value[float32](2), acc.CopyIn(x).Named("x"), acc.Copy(y).Named("y")); err != nil {
		return err
	}
	for i, got := range y {
		if want := float32(2*i + 1); got != want {
			return fmt.Errorf("y[%d] is %v, not %v", i, got, want)
		}
	}
	fmt.Println("saxpy:", n, "values are right")
	return nil
}
