package optimize

import (
	"math"

	"github.com/proflib/proflib/internal/gpu/ptx"
)

// Dims is a launch's geometry, as OpenACC counts it.
type Dims struct{ Gangs, Workers, VectorLength uint32 }

// Device is what a device can run of a kernel at once.
type Device struct {
	Multiprocessors int
	// Warps is for all of them together.
	Warps int
	// MaxThreads is the most in one block.
	MaxThreads int
}

const (
	warpSize = 32
	// warpsInBlock fills a multiprocessor, in blocks small enough to spread evenly.
	warpsInBlock = 4
)

// Fitting has the launches of a kernel on a device, with the same clauses.
type Fitting struct {
	Kernel *Kernel
	// Asked has 0 for a size that is open, and Usual the sizes that apply if nothing better is known.
	Asked, Usual Dims
	Device       Device

	// fitted is the answer for the latest inputs, which the next launch is apt to have too.
	inputs []uint64
	fitted Dims
}

// Fit chooses the gangs, and with them the workers, where they are open.
func (f *Fitting) Fit(block Block) Dims {
	if f.Kernel == nil || f.Kernel.work == nil || f.Asked.Gangs != 0 {
		return f.Usual
	}
	w, l := f.Kernel.work, launch{block, f.Usual}
	if f.inputs == nil {
		f.inputs = make([]uint64, len(w.inputs))
	}
	for i, input := range w.inputs {
		value, known := l.value(input)
		if !known {
			return f.Usual
		}
		if value != f.inputs[i] {
			f.inputs[i], f.fitted = value, Dims{}
		}
	}
	if f.fitted == (Dims{}) {
		f.fitted = w.fit(block, f.Asked, f.Usual, f.Device)
	}
	return f.fitted
}

func (w *work) fit(block Block, asked, usual Dims, device Device) Dims {
	dims := usual
	if asked.Workers == 0 && w.choosesWorkers() {
		dims.Workers = min(usual.Workers, warpsInBlock)
	}
	needed, known := w.gangsNeeded(&launch{block, dims})
	switch {
	case !known:
		return usual
	case len(w.chunks) > 1: // each iteration keeps its thread, in case a later loop counts on that
		dims.Gangs = uint32(min(needed, int(usual.Gangs)))
	default:
		resident := max(1, device.Warps/int(dims.Workers*divideUp(dims.VectorLength, warpSize)))
		each := divideUp(needed, w.gangs(needed, resident, device.Multiprocessors))
		dims.Gangs = uint32(divideUp(needed, each))
	}
	return dims
}

func divideUp[T int | uint32 | uint64](a, b T) T { return (a + b - 1) / b }

// launch is one with a single gang.
type launch struct {
	block Block
	dims  Dims
}

func (l *launch) value(t *term) (_ uint64, known bool) {
	switch {
	case t.kind == loadedTerm:
		address, known := t.operands[0].evaluate(l.value)
		value, _, inBlock := l.block.read(address+t.value, int(t.loads.Bytes()))
		return extend(value, t.loads), known && inBlock
	case t.in.Opcode == "ld":
		return l.block.Address, true
	case readsSpecial(t.in, "%ntid", "x"):
		return uint64(l.dims.VectorLength), true
	case readsSpecial(t.in, "%ntid", "y"):
		return uint64(l.dims.Workers), true
	}
	return 1, readsSpecial(t.in, "%nctaid", "x")
}

// gangsNeeded gives the number at which each thread has one iteration, which is the chunk that one gang would have.
func (w *work) gangsNeeded(l *launch) (needed int, known bool) {
	// GCC counts in 32 bits where it can, and the iterations and the threads must fit together.
	const mostIterations = 1 << 30
	needed = 1
	for _, chunk := range w.chunks {
		value, ok := chunk.evaluate(l.value)
		if !ok || chunk.kind != computedTerm {
			return 0, false
		}
		t := ptx.Type{Class: ptx.Signed, Bits: typeOf(chunk.in).Bits}
		threads, _ := chunk.operands[1].evaluate(l.value)
		gangs := int64(extend(value, t))
		if math.Abs(float64(gangs)*float64(int64(extend(threads, t)))) > mostIterations {
			return 0, false
		}
		needed = max(needed, int(gangs))
	}
	return needed, true
}

// gangs weighs the cost of starting and ending a gang against keeping the device full, which takes resident gangs.
// The figures are the best of a sweep on an H100.
func (w *work) gangs(needed, resident, multiprocessors int) int {
	most := 64 * resident
	switch {
	case w.takesTurns && w.light: // a turn takes as long as ten iterations
		most = int(math.Sqrt(float64(needed) / 10))
	case w.takesTurns:
		most = int(math.Sqrt(float64(needed) * 10))
	case w.reduces && w.light: // even atomic instructions on one word queue up
		most = min(max(needed/16, 2*multiprocessors), 32*multiprocessors, resident)
	case w.reduces:
		most = resident
	case w.light && needed <= 2*unrolledCopies*resident:
		most = max(needed/(2*unrolledCopies), resident/2)
	case w.light: // neighbouring iterations then run at about the same time, and share the cache
		most = min(most, needed/unrolledCopies)
	}
	return max(1, min(needed, most))
}

// Grid is a launch's geometry, as CUDA counts it.
type Grid struct{ Blocks, Rows, Columns uint32 }

// Place lays the gangs out in blocks, and adds what the kernel must know of that to a binding.
func (k *Kernel) Place(dims Dims, device Device, b *Binding) Grid {
	grid := Grid{dims.Gangs, dims.Workers, dims.VectorLength}
	if k == nil || !k.packed {
		return grid
	}
	each := uint32(1)
	if dims.Workers == 1 && dims.VectorLength == warpSize {
		each = uint32(max(1, min(int(dims.Gangs)/(2*device.Multiprocessors), warpsInBlock, device.MaxThreads/warpSize)))
	}
	b.Parameters = append(b.Parameters, uint64(each)<<32|uint64(dims.Gangs))
	return Grid{divideUp(dims.Gangs, each), dims.Workers * each, dims.VectorLength}
}
