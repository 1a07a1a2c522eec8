package optimize

import (
	"maps"
	"slices"

	"github.com/proflib/proflib/internal/gpu/ptx"
)

// An unrolled loop has at most so many iterations, loads and instructions. More would take registers from other warps.
const (
	unrolledCopies  = 4
	maxLoads        = 16
	maxInstructions = 200
)

// unroll runs several iterations of a small loop at once, with their loads first, so that a thread waits for memory once
// for all of them. The driver cannot move a load above a store that might change it. This code compares the addresses as
// it runs, and goes to the loop as it was if they overlap.
func unroll(f *function) bool {
	traits := f.traits
	// More registers would lower the usual number of gangs, or the workers that a block can have.
	if traits&numbersGangs != 0 && f.partition == nil || traits&needsBlock != 0 && f.makesCalls() {
		return false
	}
	var body []ptx.Statement
	done := 0
	for i, s := range f.Body {
		if head, ok := s.(*ptx.Label); ok {
			if l := f.loopAt(head, f.Body[i+1:]); l != nil {
				if unrolled := l.rewrite(); unrolled != nil {
					body, done = append(append(body, f.Body[done:i+1]...), unrolled...), i+1+len(l.statements)
				}
			}
		}
	}
	if done == 0 {
		return false
	}
	// The limit makes a large loop spill, and a block of a few workers has no need of it.
	if traits&needsBlock != 0 && (f.fullBlocks || !f.kernel.work.choosesWorkers()) {
		f.Tuning = append(f.Tuning, &ptx.Directive{Name: ".maxnreg", Text: "64"}) // what a block of 1,024 threads allows
	}
	f.setBody(append(body, f.Body[done:]...))
	return true
}

// loop is straight code that ends in a branch to its start.
type loop struct {
	*function
	head       *ptx.Label
	statements []ptx.Statement
	code       []*ptx.Instruction
	branch     *ptx.Instruction
}

func (f *function) loopAt(head *ptx.Label, after []ptx.Statement) *loop {
	l := &loop{function: f, head: head}
	for i, s := range after {
		in, ok := s.(*ptx.Instruction)
		switch _, isComment := s.(ptx.Comment); {
		case isComment:
			continue
		case ok && in.Opcode == "bra" && in.Guard != nil && in.Operands[0].Label == head:
			l.statements, l.branch = after[:i+1], in
			return l
		case !ok || !isSimple(in):
			return nil
		}
		l.code = append(l.code, in)
	}
	return nil
}

// rewrite is nil if nothing is to be gained.
func (l *loop) rewrite() []ptx.Statement {
	loads := 0
	for _, in := range l.code {
		loads += int(oneIf(in.Opcode == "ld"))
	}
	for copies := unrolledCopies; copies > 0 && loads > 0; copies /= 2 {
		if copies > 1 && copies*loads > maxLoads || copies*len(l.code) > maxInstructions {
			continue
		}
		declared := len(l.prologue)
		if u := l.copy(copies); u != nil && u.planLoads() {
			return u.emit()
		}
		l.prologue = l.prologue[:declared]
	}
	return nil
}

// step is an instruction in one of the copies, which sets registers of its own.
type step struct {
	in    *ptx.Instruction
	needs []*step
	// loaded says that it depends on a load, and early that it is one that goes first.
	loaded, early, emitted bool
}

type unrolled struct {
	*loop
	steps   []*step
	setters map[*ptx.Variable]*step
	// runs has, for each copy but the first and then for the next round, the predicate that is true if it is to run.
	runs []ptx.Operand
	// results has, for each copy, its registers for the loop's.
	results []map[*ptx.Variable]*ptx.Variable
	overlaps
	out []ptx.Statement
}

// copy is nil if only a load can tell whether the loop goes on.
func (l *loop) copy(copies int) *unrolled {
	u := &unrolled{loop: l, setters: map[*ptx.Variable]*step{}, overlaps: overlaps{sums: sums{}}}
	current := map[*ptx.Variable]*ptx.Variable{}
	rename := func(o *ptx.Operand) {
		if r := current[o.Variable]; r != nil {
			o.Name, o.Variable = r.Name, r
		}
	}
	for n := range copies {
		for _, original := range l.code {
			in := clone(original)
			eachName(in, rename)
			if in.Opcode != "st" {
				in.Operands[0] = clone(original).Operands[0]
				eachOf(in.Operands[:1], func(o *ptx.Operand) {
					current[o.Variable] = l.newRegister(o.Variable.Type).Variable
					rename(o)
				})
			}
			if n > 1 && !isPure(in) {
				guarded(u.runs[n-1], in)
			}
			u.add(in)
		}
		goesOn := *l.branch.Guard
		rename(&goesOn)
		if u.addRun(goesOn); u.steps[len(u.steps)-1].loaded {
			return nil
		}
		u.results = append(u.results, maps.Clone(current))
	}
	return u
}

func (u *unrolled) add(in *ptx.Instruction) {
	s := &step{in: in, loaded: in.Opcode == "ld"}
	u.Effects(in, func(r *ptx.Variable) {
		if setter := u.setters[r]; setter != nil {
			s.needs, s.loaded = append(s.needs, setter), s.loaded || setter.loaded
		}
	}, func(r *ptx.Variable) { u.setters[r] = s })
	u.steps = append(u.steps, s)
}

func (u *unrolled) addRun(goesOn ptx.Operand) {
	at, run, opcode := u.branch.Source, u.newRegister(predicate), "mov.pred"
	if goesOn.Negated {
		opcode, goesOn = "not.pred", negated(goesOn)
	}
	u.add(instruction(at, opcode, run, goesOn))
	if n := len(u.runs); n > 0 {
		both := u.newRegister(predicate)
		u.add(instruction(at, "and.pred", both, run, u.runs[n-1]))
		run = both
	}
	u.runs = append(u.runs, run)
}

// planLoads picks those that go first, and reports whether that is a gain.
func (u *unrolled) planLoads() bool {
	const maxComparisons = 8
	var stores []*ptx.Instruction
	moved := 0
	for i, s := range u.steps {
		u.follow(s.in, 64)
		address := addressOf(s.in)
		if address == nil {
			continue
		}
		setter := u.setters[address.Variable]
		isKnown := isPlain(s.in) && address.Variable.InRegister() && (setter == nil || !setter.loaded)
		if s.in.Opcode == "st" && !isKnown {
			break
		}
		if s.in.Opcode == "st" {
			stores = append(stores, s.in)
		} else if isKnown && !inFrame(address) && u.mayPass(s.in, stores) {
			s.early = true
			moved += int(oneIf(len(stores) > 0 || i > len(u.code)))
		}
	}
	return moved > 0 && len(u.pairs) <= maxComparisons
}

func (u *unrolled) emitStep(s *step) {
	if s == nil || s.emitted {
		return
	}
	s.emitted = true
	for _, needed := range s.needs {
		u.emitStep(needed)
	}
	u.out = append(u.out, s.in)
}

func (u *unrolled) emit() []ptx.Statement {
	at, original, end := u.branch.Source, u.newLabel(), u.newLabel()
	if len(u.runs) > 1 {
		u.emitStep(u.setters[u.runs[0].Variable])
		u.out = append(u.out, guarded(negated(u.runs[0]), instruction(at, "bra", target(original))))
	}
	for _, p := range u.pairs {
		u.emitStep(u.setters[p.loads.base])
		u.emitStep(u.setters[p.stores.base])
	}
	u.out = append(u.out, u.leaveIfAny(u.function, at, original)...)
	for _, s := range u.steps {
		if s.early {
			u.emitStep(s)
		}
	}
	for _, s := range u.steps {
		u.emitStep(s)
	}
	u.emitResults()
	u.out = append(u.out, guarded(u.runs[len(u.runs)-1], instruction(at, "bra", target(u.head))), instruction(at, "bra", target(end)), original)
	u.branch.Operands[0] = target(original)
	return append(append(u.out, u.statements...), end)
}

// emitResults gives the loop's registers the values of the last copy that ran.
func (u *unrolled) emitResults() {
	var live []*ptx.Variable
	for _, in := range u.code {
		u.view().eachWritten(in, func(r *ptx.Variable) {
			if u.view().carried()[r] && !slices.Contains(live, r) {
				live = append(live, r)
			}
		})
	}
	for n := min(1, len(u.results)-1); n < len(u.results); n++ {
		for _, r := range live {
			in := move(u.branch.Source, nameOf(r), nameOf(u.results[n][r]))
			if u.out = append(u.out, in); n > 1 {
				guarded(u.runs[n-1], in)
			}
		}
	}
}
