package optimize

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	optimizer "github.com/proflib/proflib/internal/gpu/optimize"
	"github.com/proflib/proflib/internal/program/gccimage"
	"github.com/proflib/proflib/internal/testkit/testenv"
)

func program(t *testing.T, name string) string {
	testenv.NeedNvptx(t)
	return testenv.Built(t, "build/gpu/programs/"+name)
}

func compile(t *testing.T, source string, flags ...string) string {
	return testenv.CompileForGPU(t, testenv.Path(source), flags...)
}

// unrolled is kernels.c, much as GCC 13 and later build it.
func unrolled(t *testing.T) string {
	return compile(t, "testsuite/workloads/kernels.c", "-funroll-loops")
}

var timing = regexp.MustCompile(` *[\d.]+ us`)

// output leaves out the workloads' times.
func output(t *testing.T, setting string, command ...string) string {
	t.Helper()
	runtime := testenv.Preloadable(t, "build/lib/libproflib_runtime.so")
	env := []string{"LD_PRELOAD=" + runtime, "ACC_DEVICE_TYPE=ptx", optimizer.Variable + "=" + setting}
	return timing.ReplaceAllString(testenv.MustRun(t, env, command...).Stdout, "")
}

func optimize(t *testing.T, binary string, level optimizer.Level) *optimizer.Image {
	t.Helper()
	objects, err := gccimage.ReadPTX(binary)
	if err != nil {
		t.Fatal(err)
	}
	image, err := optimizer.Optimize(objects, optimizer.Options{Level: level})
	if err != nil {
		t.Fatal(err)
	}
	return image
}

// Each run has one more pass than the last, so the first to fail names the pass at fault.
func TestEachPassKeepsTheResults(t *testing.T) {
	for name, command := range map[string][]string{
		"nests":       {program(t, "nests")},
		"corners":     {program(t, "corners")},
		"operators":   {program(t, "operators")},
		"kernels":     {program(t, "kernels"), "5000", "1"},
		"hydro":       {program(t, "hydro"), "70", "2"},
		"jacobi":      {program(t, "jacobi"), "70", "3", "1"},
		"unrolled":    {unrolled(t), "19000", "1"},
		"unoptimised": {compile(t, "testsuite/gpu/testdata/corners.c", "-O0")},
		"small sum":   {compile(t, "testsuite/optimize/testdata/small_sum.c")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want, passes := strings.Split(output(t, "off", command...), "\n"), optimizer.Passes()
			if len(want) < 2 {
				t.Fatal("the program printed nothing")
			}
			for i, pass := range passes {
				setting := strings.Join(append([]string{"exact"}, passes[i+1:]...), ",-")
				if got := strings.Split(output(t, setting, command...), "\n"); !slices.Equal(got, want) {
					t.Fatalf("after %s, these lines are new: %q", pass, slices.DeleteFunc(got, func(line string) bool { return slices.Contains(want, line) }))
				}
			}
		})
	}
}

func TestPassesApplyWhereTheyShould(t *testing.T) {
	for binary, kernels := range map[string]map[string]string{
		program(t, "kernels"): {
			"triad": "geometry unroll global parameters pack", "dot": "geometry reductions unroll pack",
			"residual": "builtins geometry reductions unroll -pack", "decay": "maths inline geometry pack",
		},
		unrolled(t): {"triad": "reroll unroll", "rows": "reroll unroll"},
		program(t, "corners"): {
			"counts_by_reduction": "-geometry reductions", "counts_by_product": "-geometry reductions", "counts_by_atomic": "-geometry",
			"counts_by_workers": "-geometry", "counts_by_builtin": "-geometry", "calls_gang_routine": "-geometry -pack",
			"gang_private": "geometry -pack", "two_loops": "geometry", "recurrence": "solo unroll", "attached": "geometry parameters",
		},
	} {
		image := optimize(t, binary, optimizer.Fast)
		for name, passes := range kernels {
			got := image.Kernels[name+"$_omp_fn$0"].Passes
			for pass := range strings.FieldsSeq(passes) {
				if bare, absent := strings.CutPrefix(pass, "-"); slices.Contains(got, bare) == absent {
					t.Errorf("%s had %q, want %s", name, got, pass)
				}
			}
		}
	}
}

func TestGeometryFollowsEachLaunchsBounds(t *testing.T) {
	const address, slots = 0x1000, 4
	fitting := optimizer.Fitting{
		Kernel: optimize(t, program(t, "kernels"), optimizer.Exact).Kernels["triad$_omp_fn$0"],
		Usual:  optimizer.Dims{Gangs: 9999, Workers: 1, VectorLength: 32}, Device: optimizer.Device{Multiprocessors: 2, Warps: 128, MaxThreads: 1024},
	}
	var gangs []uint32
	for _, n := range []uint64{64, 64, 1 << 20, 0, 64} {
		// Whichever slot is n's, it leads to n.
		bytes, _ := binary.Append(nil, binary.LittleEndian, append(slices.Repeat([]uint64{address + 8*slots}, slots), n))
		gangs = append(gangs, fitting.Fit(optimizer.Block{Address: address, Bytes: bytes}).Gangs)
	}
	if want := []uint32{2, 2, 8192, 1, 2}; !slices.Equal(gangs, want) {
		t.Errorf("got %v gangs, want %v", gangs, want)
	}
}

// The driver's cache goes by the text.
func TestOutputIsAlwaysTheSame(t *testing.T) {
	nests := program(t, "nests")
	if !slices.Equal(optimize(t, nests, optimizer.Fast).PTX, optimize(t, nests, optimizer.Fast).PTX) {
		t.Error("two runs gave different PTX")
	}
}

func TestFastMathsIsWithinItsStatedError(t *testing.T) {
	stated := map[string]float64{"exp": 1, "log": 0.6, "pow": 1, "sin": 1.2, "cos": 1.2, "expf": 1, "logf": 0.6}
	maths := program(t, "maths")
	library, fast := output(t, "off", maths, "20000"), output(t, "fast", maths, "20000")
	if fast == library || strings.Count(fast, "\n") != len(stated) {
		t.Fatalf("got, with fast:\n%s", fast)
	}
	for line := range strings.Lines(fast) {
		var name, unusual string
		var worst float64
		if _, err := fmt.Sscan(line, &name, &worst, &unusual); err != nil || !(worst <= stated[name]) {
			t.Errorf("got %q (%v), want at most %g ulp", line, err, stated[name])
		}
		if !regexp.MustCompile(`(?m)^` + name + ` .* ` + unusual + `$`).MatchString(library) {
			t.Errorf("%s differs from the library's where the result is no normal number", name)
		}
	}
}

func TestUnrollLimitsRegistersOnlyForBlocksThatMayBeFull(t *testing.T) {
	image := optimize(t, compile(t, "testsuite/optimize/testdata/workers.c"), optimizer.Exact)
	for kernel, want := range map[string]bool{"open_workers$_omp_fn$0": false, "full_block$_omp_fn$0": true} {
		limit := regexp.MustCompile(regexp.QuoteMeta(kernel) + `[^;{]*\.maxnreg`)
		if passes, got := image.Kernels[kernel].Passes, limit.MatchString(image.PTX[0]); got != want || !slices.Contains(passes, "unroll") {
			t.Errorf("%s: after %q, limited is %v, want %v after unroll", kernel, passes, got, want)
		}
	}
}

func diagnose(t *testing.T, binary string) map[string]optimizer.Diagnosis {
	t.Helper()
	objects, err := gccimage.ReadPTX(binary)
	if err != nil {
		t.Fatal(err)
	}
	found, err := optimizer.Diagnose(objects)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestDiagnosis(t *testing.T) {
	const want = "map[decay$_omp_fn$0:{false [exp pow]} dot$_omp_fn$0:{true []} residual$_omp_fn$0:{false [fmax]}]"
	if got := fmt.Sprint(diagnose(t, program(t, "kernels"))); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheAdviceForLibgompCanBeApplied(t *testing.T) {
	original, err := os.ReadFile(testenv.Path("testsuite/workloads/kernels.c"))
	if err != nil {
		t.Fatal(err)
	}
	source := filepath.Join(t.TempDir(), "kernels.c")
	advice := strings.NewReplacer(
		"fmax(worst, fabs(c[at] - a[at]))", "worst > fabs(c[at] - a[at]) ? worst : fabs(c[at] - a[at])",
		"b[0:n]) reduction(+:sum)", "b[0:n]) reduction(+:sum) num_gangs(512)")
	if err := os.WriteFile(source, []byte(advice.Replace(string(original))), 0o600); err != nil {
		t.Fatal(err)
	}
	mended := testenv.CompileForGPU(t, source)
	if got, want := output(t, "off", mended, "5000", "1"), output(t, "off", program(t, "kernels"), "5000", "1"); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
	if calls := diagnose(t, mended)["residual$_omp_fn$0"].SlowCalls; len(calls) > 0 {
		t.Errorf("the kernel still calls %v", calls)
	}
}
