package api_test

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

func describeModule(t *testing.T) []string {
	var public []string
	for _, p := range listPackages(t, "./...") {
		// The test suite is not installed.
		private := strings.Contains(p.ImportPath+"/", "/internal/") || within(p.ImportPath, "testsuite/...")
		if p.Name != "main" && !private {
			public = append(public, p.ImportPath)
		}
	}
	compiled := map[string]string{}
	for _, p := range listPackages(t, append([]string{"-trimpath", "-export"}, public...)...) {
		compiled[p.ImportPath] = p.Export
	}
	reader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	var lines []string
	for _, path := range public {
		p, err := reader.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, describe(p)...)
	}
	return lines
}

// description has a line for each thing that a user's code may rely on, so that a compatible change only adds lines.
type description struct {
	of    *types.Package
	lines []string
	// reached are the types that users cannot name, but get through the API.
	reached map[*types.TypeName]bool
}

func describe(p *types.Package) []string {
	d := &description{of: p, reached: map[*types.TypeName]bool{}}
	for _, name := range p.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		switch object := p.Scope().Lookup(name).(type) {
		case *types.Const:
			d.add("const %s %s = %s", name, d.spell(object.Type()), object.Val().ExactString())
		case *types.Var:
			d.add("var %s %s", name, d.spell(object.Type()))
		case *types.Func:
			d.add("func %s%s", name, d.signature(object.Signature()))
		case *types.TypeName:
			if alias, ok := object.Type().(*types.Alias); ok {
				d.add("type %s%s = %s", name, d.typeParameters(alias.TypeParams()), d.spell(alias))
			} else {
				d.declare(object.Type().(*types.Named))
			}
		}
	}
	return d.lines
}

func (d *description) add(format string, args ...any) {
	d.lines = append(d.lines, strings.TrimPrefix(d.of.Path(), module)+": "+fmt.Sprintf(format, args...))
}

func (d *description) name(object *types.TypeName) string {
	if object.Pkg() == nil || object.Pkg() == d.of {
		return object.Name()
	}
	return strings.TrimPrefix(object.Pkg().Path(), module) + "." + object.Name()
}

func (d *description) declare(named *types.Named) {
	name := d.name(named.Obj())
	head := name + d.typeParameters(named.TypeParams())
	switch underlying := named.Underlying().(type) {
	case *types.Struct:
		d.add("type %s struct", head)
		if types.Comparable(named) {
			d.add("type %s is comparable", name)
		}
		d.fields(named, underlying, map[*types.Struct]bool{})
	case *types.Interface:
		// Users may implement it, so its methods share one line, which a new method replaces.
		if !slices.ContainsFunc(slices.Collect(underlying.Methods()), func(m *types.Func) bool { return !m.Exported() }) {
			d.add("type %s %s", head, d.spell(underlying))
			return
		}
		d.add("type %s interface, sealed", head)
	default:
		d.add("type %s %s", head, d.spell(underlying))
	}
	byValue := types.NewMethodSet(named)
	for _, set := range []*types.MethodSet{byValue, types.NewMethodSet(types.NewPointer(named))} {
		for selection := range set.Methods() {
			method, receiver := selection.Obj().(*types.Func), name
			if byValue.Lookup(method.Pkg(), method.Name()) == nil {
				receiver = "*" + name
			}
			if method.Exported() {
				d.add("method (%s) %s%s", receiver, method.Name(), d.signature(method.Signature()))
			}
		}
	}
}

// fields includes those that an unexported embedded struct promotes.
func (d *description) fields(owner *types.Named, of *types.Struct, seen map[*types.Struct]bool) {
	seen[of] = true
	for i := range of.NumFields() {
		field, kind := of.Field(i), "field"
		if field.Embedded() {
			kind = "embedded"
		}
		inner := field.Type()
		if pointer, ok := inner.(*types.Pointer); ok {
			inner = pointer.Elem()
		}
		if field.Exported() {
			d.add("%s %s.%s %s", kind, d.name(owner.Obj()), field.Name(), d.spell(field.Type()))
		} else if promoted, ok := inner.Underlying().(*types.Struct); ok && field.Embedded() && !seen[promoted] {
			d.fields(owner, promoted, seen)
		}
	}
}

// spell writes a type without the names of parameters, which users cannot rely on.
func (d *description) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		d.reach(t.Origin())
		return d.name(t.Obj()) + bracketed(t.TypeArgs().Len(), func(i int) string { return d.spell(t.TypeArgs().At(i)) })
	case *types.TypeParam:
		return fmt.Sprint("$", t.Index())
	case *types.Pointer:
		return "*" + d.spell(t.Elem())
	case *types.Slice:
		return "[]" + d.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), d.spell(t.Elem()))
	case *types.Map:
		return "map[" + d.spell(t.Key()) + "]" + d.spell(t.Elem())
	case *types.Chan:
		return [...]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + d.spell(t.Elem())
	case *types.Signature:
		return "func" + d.signature(t)
	case *types.Interface:
		if t.IsMethodSet() {
			return "interface{" + joined(t.NumMethods(), "; ", func(i int) string { return t.Method(i).Name() + d.signature(t.Method(i).Signature()) }) + "}"
		}
	}
	return types.TypeString(t, func(p *types.Package) string { return path.Base(p.Path()) })
}

func (d *description) reach(named *types.Named) {
	object := named.Obj()
	if object.Pkg() == nil || !strings.HasPrefix(object.Pkg().Path(), module) || d.reached[object] {
		return
	}
	if !object.Exported() || strings.Contains(object.Pkg().Path(), "/internal/") {
		d.reached[object] = true
		d.declare(named)
	}
}

func (d *description) signature(s *types.Signature) string {
	parameters := joined(s.Params().Len(), ", ", func(i int) string {
		spelling := d.spell(s.Params().At(i).Type())
		if s.Variadic() && i == s.Params().Len()-1 {
			return "..." + strings.TrimPrefix(spelling, "[]")
		}
		return spelling
	})
	results := joined(s.Results().Len(), ", ", func(i int) string { return d.spell(s.Results().At(i).Type()) })
	if s.Results().Len() > 1 {
		results = "(" + results + ")"
	}
	return strings.TrimSpace(d.typeParameters(s.TypeParams()) + "(" + parameters + ") " + results)
}

func (d *description) typeParameters(list *types.TypeParamList) string {
	return bracketed(list.Len(), func(i int) string { return d.spell(list.At(i)) + " " + d.spell(list.At(i).Constraint()) })
}

func bracketed(count int, item func(int) string) string {
	if count == 0 {
		return ""
	}
	return "[" + joined(count, ", ", item) + "]"
}

func joined(count int, separator string, item func(int) string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, separator)
}

func TestWhichChangesAreIncompatible(t *testing.T) {
	describeSource := func(source string) []string {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "p.go", "package p; "+source, 0)
		if err != nil {
			t.Fatal(err)
		}
		p, err := (&types.Config{IgnoreFuncBodies: true}).Check(module+"p", files, []*ast.File{file}, nil)
		if err != nil {
			t.Fatal(err)
		}
		return describe(p)
	}
	for _, test := range []struct {
		before, after string
		breaks        bool
	}{
		{"func F()", "func G()", true},
		{"func F(int)", "func F(int64)", true},
		{"func F([]int)", "func F(...int)", true},
		{"func F(a func(b int)) (c error)", "func F(func(x int)) error; func G()", false},
		{"func F[T any](T) {}", "func F[U any](U) {}", false},
		{"func F[T any](T) {}", "func F[T ~int](T) {}", true},
		{"const C = 1", "const C = 2", true},
		{"var V chan int", "var V <-chan int", true},
		{"type I interface{ A() }", "type I interface{ A(); B() }", true},
		{"type I interface{ A() }", "type I interface{ A(); b() }", true},
		{"type I interface{ j }; type j interface{ A() }", "type I interface{ j }; type j interface{ A(); B() }", true},
		{"type I interface{ A(); b() }", "type I interface{ A(); B(); b() }", false},
		{"type S struct{ A int }", "type S struct{ A, B, c int }; func (S) M()", false},
		{"type S struct{ A int }", "type S struct{ A uint }", true},
		{"type S struct{ A int }", "type S struct{ A int; b []int }", true},
		{"type S struct{ *s }; type s struct{ A int }", "type S struct{ *s }; type s struct{ B int }", true},
		{"type S int; func (S) M()", "type S int; func (*S) M()", true},
		{"func F() *s; type s int; func (s) M()", "func F() *s; type s int", true},
		{"type s int; func (s) M()", "type s int", false},
	} {
		dropped := without(describeSource(test.before), describeSource(test.after))
		if breaks := len(dropped) > 0; breaks != test.breaks {
			t.Errorf("%s -> %s: incompatible is %t, dropping %q", test.before, test.after, breaks, dropped)
		}
	}
}
