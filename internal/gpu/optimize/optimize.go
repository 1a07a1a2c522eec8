// Package optimize rewrites the PTX that GCC makes of OpenACC constructs, as an image is loaded, and tells how to
// launch the result. Each pass has a file. One that cannot prove its conditions leaves the kernel alone.
//
// The same image and options always give the same text, so the driver finds it in its cache.
package optimize

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

type pass struct {
	name string
	// run reports whether it did anything.
	run func(*function) bool
	// kernelsOnly leaves routines alone.
	kernelsOnly bool
}

var (
	// firstPasses look at other functions, and run for one at a time. laterPasses run for all at once.
	firstPasses = []pass{{"builtins", builtins, false}, {mathsPass, maths, false}, {"inline", inline, false}}
	laterPasses = []pass{
		{"geometry", geometry, true},
		{"reductions", reductions, false},
		{"solo", solo, false},
		{"reroll", reroll, true},
		{"unroll", unroll, true},
		{"global", global, true},
		{"parameters", parameters, true},
		{"pack", pack, true},
	}
)

// Passes has their names, in the order in which they run.
func Passes() (names []string) {
	for _, p := range slices.Concat(firstPasses, laterPasses) {
		names = append(names, p.name)
	}
	return names
}

// Image is the optimiser's version of one.
type Image struct {
	PTX []string
	// Kernels has, by name, the kernels and routines to which anything was done.
	Kernels map[string]*Kernel
}

// Kernel tells what was done to one, and how to launch it: by [Fitting.Fit], [Arguments.Bind] and [Kernel.Place], in turn.
// A nil Kernel is one that was left alone.
type Kernel struct {
	Passes    []string
	arguments *Arguments
	work      *work
	// packed says that a block can hold several gangs.
	packed bool
}

// Arguments is nil if nothing is known of them.
func (k *Kernel) Arguments() *Arguments {
	if k == nil {
		return nil
	}
	return k.arguments
}

// Optimize gives nil if there is nothing to do, as for PTX that is not GCC's. After an error the original is still good.
func Optimize(objects []string, options Options) (image *Image, err error) {
	if options.Level == Off || !isFromGCC(objects) {
		return nil, nil
	}
	defer survive(&err)
	p, err := parseProgram(objects)
	if err != nil {
		return nil, err
	}
	functions := p.functions()
	for _, f := range functions { // before any pass changes a routine that a kernel calls
		if f.Entry {
			f.traits, f.calleeTraits = p.main.traitsOf(f.Function), p.calleeTraits(f.Function)
			f.fullBlocks = options.FullBlocks
		}
	}
	for _, f := range functions {
		f.run(firstPasses, options)
	}
	if err := finish(functions, options); err != nil {
		return nil, err
	}
	kernels := map[string]*Kernel{}
	for _, f := range functions {
		if len(f.kernel.Passes) > 0 {
			kernels[f.Name] = new(f.kernel)
		}
	}
	if len(kernels) == 0 {
		return nil, nil
	}
	return &Image{PTX: slices.Concat([]string{p.text(functions)}, objects[1:]), Kernels: kernels}, nil
}

// finish runs the later passes, and prints each function.
func finish(functions []*function, options Options) error {
	errs := make([]error, min(runtime.GOMAXPROCS(0), len(functions)))
	var taken atomic.Int64
	var workers sync.WaitGroup
	for i := range errs {
		workers.Go(func() {
			defer survive(&errs[i])
			for n := taken.Add(1); n <= int64(len(functions)); n = taken.Add(1) {
				f := functions[n-1]
				f.partition = f.freePartition()
				f.run(laterPasses, options)
				f.text = f.String()
				f.Body, f.cached, f.partition = nil, nil, nil
			}
		})
	}
	workers.Wait()
	return errors.Join(errs...)
}

// survive makes an error of a panic. The passes take instructions to have the operands that GCC gives them, and a
// program must run even if some do not.
func survive(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the optimiser does not understand it: %v", cause)
	}
}

func (f *function) run(passes []pass, options Options) {
	for _, pass := range passes {
		if options.allows(pass.name) && (f.Entry || !pass.kernelsOnly) && pass.run(f) {
			f.kernel.Passes = append(f.kernel.Passes, pass.name)
		}
	}
}

// String has a line for each kernel and routine, with its passes.
func (image *Image) String() string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(image.Kernels)) {
		lines = append(lines, name+": "+strings.Join(image.Kernels[name].Passes, ", "))
	}
	return strings.Join(lines, "\n")
}
