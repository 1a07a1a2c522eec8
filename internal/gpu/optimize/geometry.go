package optimize

import (
	"slices"
)

// work is what a launch needs to know of a kernel whose results do not depend on the number of its gangs.
type work struct {
	// chunks has the iterations that a thread gets of each loop, in terms of the launch's arguments and sizes.
	chunks []*term
	// inputs has what those load from the arguments.
	inputs []*term
	// withWorkers says that the workers share each of those loops.
	withWorkers bool
	// light says that an iteration is a few instructions for each lane, with no loop.
	light bool
	// reduces says that each gang ends with an update, and takesTurns that they make it one after another.
	reduces, takesTurns bool
}

// choosesWorkers reports whether a launch that is not told its workers takes only a few.
func (w *work) choosesWorkers() bool { return w != nil && w.withWorkers && len(w.chunks) == 1 }

// geometry finds how a launch can count its iterations. It changes no code.
func geometry(f *function) bool {
	if f.partition == nil {
		return false
	}
	v, p := f.view(), f.partition
	updates := v.updates()
	w := &work{withWorkers: true, light: p.withLanes && v.loops() <= 1+len(updates)}
	for _, division := range p.divisions {
		budget := 64
		chunk := v.expression(slices.Index(v.code, division), &budget)
		if chunk.has(func(t *term) bool { return t.kind == inputTerm || t.kind == opaqueTerm && !is(t.in, "ld", "mov") }) {
			return false
		}
		w.chunks = append(w.chunks, chunk)
		w.addInputs(chunk)
		w.withWorkers = w.withWorkers && chunk.has(func(t *term) bool { return t.in != nil && readsSpecial(t.in, "%ntid", "y") })
	}
	updates = slices.DeleteFunc(slices.Clone(updates), func(u *update) bool { return !u.isReduction() })
	w.reduces, w.takesTurns = len(updates) > 0, slices.ContainsFunc(updates, (*update).takesTurns)
	f.kernel.work = w
	return true
}

// addInputs leaves out the pointers that lead to one.
func (w *work) addInputs(t *term) {
	if t.kind != loadedTerm {
		for _, operand := range t.operands {
			w.addInputs(operand)
		}
	} else if !slices.ContainsFunc(w.inputs, func(other *term) bool { return other.in == t.in }) {
		w.inputs = append(w.inputs, t)
	}
}
