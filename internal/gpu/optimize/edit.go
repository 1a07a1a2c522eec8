package optimize

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/proflib/proflib/internal/gpu/ptx"
)

var (
	predicate = ptx.Type{Class: ptx.Predicate, Bits: 1}
	u32       = ptx.Type{Class: ptx.Unsigned, Bits: 32}
	u64       = ptx.Type{Class: ptx.Unsigned, Bits: 64}
)

// function is a kernel or routine of the program, while it is being rewritten.
type function struct {
	*ptx.Function
	program *program
	// kernel gathers what the passes find.
	kernel Kernel
	// traits are those of the code as GCC wrote it, and calleeTraits of all that it may call.
	traits, calleeTraits traits
	// partition is that of the kernel as GCC wrote it, if its results do not depend on the number of gangs.
	partition *partition
	// fullBlocks is that of the options.
	fullBlocks bool
	// prologue is yet to be put at the start of the body.
	prologue []ptx.Statement
	names    int
	cached   *view
	// text is the result.
	text string
}

// edits has the statements that take the place of some instructions.
type edits map[*ptx.Instruction][]ptx.Statement

// apply reports whether there was anything to do.
func (f *function) apply(e edits) bool {
	if len(e) == 0 {
		return false
	}
	body := make([]ptx.Statement, 0, len(f.Body)+4*len(e))
	for _, s := range f.Body {
		in, _ := s.(*ptx.Instruction)
		if replacement, ok := e[in]; ok {
			body = append(body, replacement...)
		} else {
			body = append(body, s)
		}
	}
	f.setBody(body)
	return true
}

func (f *function) setBody(body []ptx.Statement) {
	f.Body, f.prologue, f.cached = slices.Concat(f.prologue, body), nil, nil
}

// dropUnreachable removes the instructions that nothing leads to.
func (f *function) dropUnreachable() {
	flow, err := ptx.NewFlow(f.Function)
	if err != nil {
		panic(err)
	}
	reached := map[*ptx.Instruction]bool{}
	for _, b := range flow.Blocks {
		for _, in := range b.Instructions {
			reached[in] = true
		}
	}
	f.setBody(slices.DeleteFunc(f.Body, func(s ptx.Statement) bool {
		in, ok := s.(*ptx.Instruction)
		return ok && !reached[in]
	}))
}

// newName begins unlike any of GCC's.
func (f *function) newName(prefix string) string {
	f.names++
	return prefix + "_" + strconv.Itoa(f.names)
}

func (f *function) newRegister(t ptx.Type) ptx.Operand {
	v := &ptx.Variable{Space: ptx.Register, Type: t, Name: f.newName("%o")}
	f.prologue = append(f.prologue, v)
	return nameOf(v)
}

func (f *function) newLabel() *ptx.Label { return &ptx.Label{Name: f.newName("$O")} }

// newParameter gives the address of a further parameter of a kernel.
func (f *function) newParameter() ptx.Operand {
	v := &ptx.Variable{Space: ptx.Param, Type: u64, Name: f.newName("%in")}
	f.Parameters = append(f.Parameters, v)
	address := nameOf(v)
	address.Kind = ptx.Address
	return address
}

func nameOf(v *ptx.Variable) ptx.Operand {
	return ptx.Operand{Kind: ptx.Name, Constant: ptx.Constant{Name: v.Name}, Variable: v}
}

func target(l *ptx.Label) ptx.Operand {
	return ptx.Operand{Kind: ptx.Name, Constant: ptx.Constant{Name: l.Name}, Label: l}
}

func number(value uint64) ptx.Operand { return ptx.Operand{Constant: ptx.Constant{Value: value}} }

func negated(p ptx.Operand) ptx.Operand {
	p.Negated = !p.Negated
	return p
}

func instruction(at ptx.Source, mnemonic string, operands ...ptx.Operand) *ptx.Instruction {
	parts := strings.Split(mnemonic, ".")
	return &ptx.Instruction{Source: at, Opcode: parts[0], Modifiers: parts[1:], Operands: operands}
}

func guarded(by ptx.Operand, in *ptx.Instruction) *ptx.Instruction {
	in.Guard = &by
	return in
}

// move copies a register of any type.
func move(at ptx.Source, to, from ptx.Operand) *ptx.Instruction {
	t := to.Variable.Type
	if t != predicate {
		t.Class = ptx.Untyped
	}
	return instruction(at, "mov."+t.String(), to, from)
}

// with has what a template's undeclared names stand for.
type with map[string]ptx.Operand

// templates is from text to []ptx.Statement.
var templates sync.Map

// expand makes statements from our own PTX.
func (f *function) expand(at ptx.Source, text string, names with) []ptx.Statement {
	body, ok := templates.Load(text)
	if !ok {
		m, err := ptx.Parse(".version 6.0 .target sm_60 .address_size 64 .func template {" + text + "\n}")
		if err != nil {
			panic(fmt.Errorf("%w, in %s", err, text))
		}
		body, _ = templates.LoadOrStore(text, m.Items[0].(*ptx.Function).Body)
	}
	return f.instantiate(at, body.([]ptx.Statement), names)
}

// instantiate copies statements, with registers and labels of their own.
func (f *function) instantiate(at ptx.Source, body []ptx.Statement, names with) (copied []ptx.Statement) {
	variables, labels := map[*ptx.Variable]*ptx.Variable{}, map[*ptx.Label]*ptx.Label{}
	for _, s := range body {
		if l, ok := s.(*ptx.Label); ok {
			labels[l] = f.newLabel()
		}
	}
	rename := func(o *ptx.Operand) {
		switch meaning, bound := names[o.Name]; {
		case o.Label != nil:
			*o = target(labels[o.Label])
		case variables[o.Variable] != nil:
			o.Name, o.Variable = variables[o.Variable].Name, variables[o.Variable]
		case bound && o.Kind == ptx.Address:
			o.Name, o.Variable, o.Value = meaning.Name, meaning.Variable, o.Value+meaning.Value
		case bound:
			meaning.Negated = meaning.Negated != o.Negated
			*o = meaning
		}
	}
	for _, s := range body {
		switch s := s.(type) {
		case *ptx.Variable:
			if s.Space == ptx.Register {
				variables[s] = f.newRegister(s.Type).Variable
				variables[s].Vector = s.Vector
			} else {
				variables[s] = new(*s)
				copied = append(copied, variables[s])
			}
		case *ptx.Label:
			copied = append(copied, labels[s])
		case *ptx.Instruction:
			in := clone(s)
			in.Source = at
			eachName(in, rename)
			copied = append(copied, in)
		case ptx.Brace:
			copied = append(copied, s)
		}
	}
	return copied
}

func clone(original *ptx.Instruction) *ptx.Instruction {
	in := *original
	if in.Guard != nil {
		in.Guard = new(*in.Guard)
	}
	in.Operands = slices.Clone(in.Operands)
	for i := range in.Operands {
		in.Operands[i].Elements = slices.Clone(in.Operands[i].Elements)
	}
	return &in
}

// eachName visits an instruction's guard, and its operands and their elements.
func eachName(in *ptx.Instruction, visit func(*ptx.Operand)) {
	if in.Guard != nil {
		visit(in.Guard)
	}
	eachOf(in.Operands, visit)
}

func eachOf(operands []ptx.Operand, visit func(*ptx.Operand)) {
	for i := range operands {
		if o := &operands[i]; o.Name != "" {
			visit(o)
		} else {
			eachOf(o.Elements, visit)
		}
	}
}
