package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/accprof/activity"
	"github.com/proflib/proflib/internal/testkit/script"
)

func expectShown(t *testing.T, r *Report, options Options, patterns ...string) {
	t.Helper()
	shown := written(t, func(w io.Writer) error { return r.WriteText(w, options) })
	for _, pattern := range patterns {
		if !regexp.MustCompile(strings.ReplaceAll(pattern, " ", " +")).MatchString(shown) {
			t.Errorf("no %q in\n%s", pattern, shown)
		}
	}
}

func frame(function string, line int) activity.Frame {
	return activity.Frame{Function: function, File: "/src/solver.c", Line: line}
}

func TestArraysAreCountedApartFromWhatTravelsWithThem(t *testing.T) {
	pointer := script.Data(activity.KindUpload, 0x7000, 8)
	pointer.Role, pointer.Name = accprof.RolePointer, "grid"
	upload := onGrid(activity.KindUpload, grid)
	upload.Contents = 5
	s := script.New()
	s.Compute(3, onGrid(activity.KindCreate, grid), onGrid(activity.KindCreate, next), upload)
	s.Update(5, upload)
	s.Compute(7, pointer, pointer, script.Kernel(ms, 8))
	r := collect(t, s)

	expectShown(t, r, Options{By: ByArray}, `grid 8.00 MiB solver.c:3 2 \+ 0 16.0 MiB 0 8.00 MiB 1.68 ms`,
		`8 MiB array mapped at solver.c:3 0 \+ 0 0 0 0 0`, `2 of pointers; 16 B`)
	out := decoded(t, r)
	if got := out.Arrays[0]; *got.Name != "grid" || *got.Line != 3 || got.UploadBytes != 2*gridBytes || *got.Duplicate != gridBytes || out.Arrays[1].Name != nil {
		t.Errorf("%+v", out.Arrays)
	}
	if kernel := out.Sites[0]; *kernel.Upload != 16 || *kernel.ArrayBytes != 0 || *kernel.Others != 2 {
		t.Errorf("%+v", kernel)
	}
}

func TestFunctionsSumTheirLines(t *testing.T) {
	s := script.New()
	for line, function := range []string{"halo", "halo", "halo", "solve"} {
		s.Do(activity.KindCompute, script.Site(accprof.ConstructParallel, frame(function, line+1)), script.Kernel(ms, 8))
	}
	expectShown(t, collect(t, s), Options{By: ByFunction, Rows: 1}, `halo solver.c 3 3 3 3.03 ms 3.00 ms`, `and 1 more function, 1.01 ms`)
}

func TestRowsThatShareALineAreToldApart(t *testing.T) {
	s := script.New()
	for _, frames := range [][]activity.Frame{
		{frame("forall<a>", 4), frame("apply<a>", 6), frame("cheap", 8), frame("main", 30)},
		{frame("forall<b>", 4), frame("apply<b>", 6), frame("costly", 11), frame("main", 31)},
		{frame("forall<b>", 4), frame("apply<b>", 6), frame("rare", 15), frame("main", 32)},
		{frame("forall<c>", 4), frame("apply<c>", 6), frame("main", 33)},
		{frame("forall<d>", 4), frame("apply<d>", 6), frame("main", 34)},
		{frame("main", 35)},
	} {
		s.Do(activity.KindCompute, script.Site(accprof.ConstructParallel, frames[0]))
		s.Spans[len(s.Spans)-1].Stack = &activity.Stack{Frames: frames}
	}
	r := collect(t, s)
	r.Sort(orders["line"])
	want := []string{
		"solver.c:4 from cheap", "solver.c:4 from costly and others", "solver.c:4 from solver.c:33", "solver.c:4 from solver.c:34", "solver.c:35",
	}
	if diff := cmp.Diff(want, each(r.Lines, (*Line).name)); diff != "" {
		t.Error(diff)
	}
}

func TestLongNamesKeepTheirFronts(t *testing.T) {
	const name = "update_tile_halo_kernel_for_the_left_edge"
	s := script.New()
	s.Do(activity.KindCompute, script.Site(accprof.ConstructParallel, activity.Frame{Function: name, File: name + ".f90", Line: 120}),
		onGrid(activity.KindUpload, grid), script.Kernel(ms, 8448))
	r := collect(t, s)
	expectShown(t, r, Options{}, "\n"+name+".f90:120 parallel 1 ")
	expectShown(t, r, Options{Width: 200}, "\n"+name+".f90:120 parallel "+name+" 1 .* 8448x1x32")
}

func TestHashingIsInNoTime(t *testing.T) {
	s := script.New()
	s.Range("step", func() {
		s.Update(5, onGrid(activity.KindDownload, grid))
		s.Spans[0].Hashing = 3 * ms
		s.Spans[1].End += int64(3 * ms)
		s.Idle(3 * ms)
	})
	r := collect(t, s)
	want := script.Overhead + gridBytes/10
	if out := decoded(t, r); out.Time.Wall != want || out.Time.Rest != 0 || out.Time.Hashing != 3*ms || out.Ranges[0].Wall != want ||
		out.Processes[0].Wall != want || *out.Sites[0].Median != want {
		t.Errorf("%+v, %+v, %+v, %+v", out.Time, out.Ranges, out.Processes, out.Sites)
	}
	expectShown(t, r, Options{}, "Hashing the copies took 3.00 ms")
}

func TestALongDirectiveIsShortenedOrContinued(t *testing.T) {
	var copies []activity.Span
	for i := range uintptr(8) {
		copies = append(copies, onGrid(activity.KindUpload, next*(i+1)))
		copies[i].Name = fmt.Sprintf("chunk%%field%%work%d", i)
	}
	s := script.New()
	for range 2 {
		s.Do(activity.KindCompute, script.Site(accprof.ConstructParallel, activity.Frame{File: "a.f90", Line: 1}), copies...)
	}
	r := collect(t, s)
	expectShown(t, r, Options{Findings: 1}, "work2, …`", `--findings\s+0\s+shows`)
	expectShown(t, r, Options{}, `\n !\$acc data copyin\(.*work2, &\n !\$acc& chunk%field%work3, .* &\n !\$acc& chunk%field%work7\)\n and `)
}
