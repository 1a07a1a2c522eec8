package gpu

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/proflib/proflib/internal/testkit/testenv"
)

// The driver compiles what it is given, so a GPU can show what the ptx device cannot.
func TestExactGivesTheSameBits(t *testing.T) {
	needGPU(t)
	// With the usual thousands of gangs, the original's reductions would take minutes.
	for name, dims := range map[string]string{"nests": "24", "corners": "", "operators": ""} {
		want := testenv.MustRun(t, ours(t, "PROFLIB_OPTIMIZE=off", "GOMP_OPENACC_DIM="+dims), program(t, name)).Stdout
		got := testenv.MustRun(t, ours(t, "GOMP_DEBUG=1"), program(t, name))
		if strings.Contains(got.Stderr, "as it came") {
			t.Errorf("%s: the driver refused our version", name)
		}
		if diff := cmp.Diff(want, got.Stdout); diff != "" || want == "" {
			t.Errorf("%s (-off +exact):\n%s", name, diff)
		}
	}
}

func TestOriginalRunsIfTheDriverRefusesOurs(t *testing.T) {
	needFake(t)
	got := testenv.MustRun(t, ours(t, "GOMP_DEBUG=1"), program(t, "storm"), "3")
	for _, part := range []string{"main$_omp_fn$0: geometry, ", "as it came: the driver could not compile", "gangs=512, "} {
		if got.Stdout != "ok\n" || !strings.Contains(got.Stderr, part) {
			t.Errorf("got %q, want ok and a message with %q", got.Stdout, part)
		}
	}
}

// The original cannot stand in for a kernel of such an image, so ours must fit any workers that it is given.
func TestAnImageWithVariablesKeepsRoomForAFullBlock(t *testing.T) {
	needFake(t)
	for flag, want := range map[string]int{"-UDECLARE": 1, "-DDECLARE": 2} {
		binary := testenv.CompileForGPU(t, testenv.Path("testsuite/optimize/testdata/workers.c"), flag)
		loaded := testenv.MustRun(t, ours(t, "FAKE_CUDA_OPTIMIZED=1", "GOMP_DEBUG=1"), binary).Stderr
		if got := strings.Count(loaded, ".maxnreg"); got != want {
			t.Errorf("%s: %d kernels have a limit of registers, want %d", flag, got, want)
		}
	}
}

// optimized is the environment in which the optimiser's code is loaded, even by the stand-in.
func optimized(t testing.TB, extra ...string) []string {
	return libgomp(t, append(extra, "FAKE_CUDA_OPTIMIZED=1")...)
}

func TestGeometryFitsTheWork(t *testing.T) {
	for variable, want := range map[string][]string{
		"GOMP_OPENACC_DIM=":      {"32 1 32", "8 4 32", "4 4 64", "8 4 32", "7 1 128"},
		"GOMP_OPENACC_DIM=100:2": {"100 1 32", "100 2 32", "100 2 64", "100 4 32", "7 1 128"},
		"GOMP_OPENACC_DIM=:2":    {"32 1 32", "16 2 32", "8 2 64", "8 4 32", "7 1 128"},
	} {
		dir := t.TempDir()
		testenv.MustRun(t, optimized(t, variable), recorded(t, dir, program(t, "geometry"))...)
		events := testenv.MustRun(t, nil, product(t, "bin/proflib"), "events", dir).Stdout
		var got []string
		for _, launch := range regexp.MustCompile(`enqueue_launch_start.*"gangs":(\d+),"workers":(\d+),"vector_length":(\d+)`).FindAllStringSubmatch(events, -1) {
			got = append(got, strings.Join(launch[1:], " "))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: the events have %q, want %q", variable, got, want)
		}
	}
}

func TestReportShowsTheKernel(t *testing.T) {
	dir := t.TempDir()
	testenv.MustRun(t, optimized(t), recorded(t, dir, program(t, "kernels"), "1000000", "1")...)
	var report struct {
		Sites []struct {
			Code *struct {
				Kernel    string
				Registers int
				Occupancy float64
				Passes    []string
			}
		}
	}
	if err := json.Unmarshal([]byte(testenv.MustRun(t, nil, product(t, "bin/proflib"), "report", "--json", dir).Stdout), &report); err != nil {
		t.Fatal(err)
	}
	kernels := 0
	for _, site := range report.Sites {
		if c := site.Code; c != nil {
			kernels++
			reduces := strings.HasPrefix(c.Kernel, "dot") || strings.HasPrefix(c.Kernel, "residual")
			if c.Registers < 8 || c.Occupancy < 0.25 || c.Occupancy > 1 || slices.Contains(c.Passes, "reductions") != reduces {
				t.Errorf("got %+v", *c)
			}
		}
	}
	text := testenv.MustRun(t, nil, product(t, "bin/proflib"), "report", dir).Stdout
	if kernels != 7 || !regexp.MustCompile(`registers +local +occupancy +passes\nkernels.c:\d+ +\d+ +0 +\d+% `).MatchString(text) {
		t.Errorf("the JSON has the code of %d kernels, want 7 and their table in:\n%s", kernels, text)
	}
}

func TestFindingsOnLibgompNeedNoBinary(t *testing.T) {
	needGPU(t)
	dir, binary := t.TempDir(), filepath.Join(t.TempDir(), "kernels")
	testenv.MustRun(t, nil, "cp", program(t, "kernels"), binary)
	testenv.MustRun(t, libgomp(t), product(t, "bin/proflib"), "run", "-o", dir, "--", binary, "16777216", "5")
	if err := os.Remove(binary); err != nil {
		t.Fatal(err)
	}
	report := testenv.MustRun(t, nil, product(t, "bin/proflib"), "report", "--findings", "0", dir).Stdout
	t.Log(report)
	for _, want := range []string{"contended-reduction at kernels.c:20", "slow-library-call at kernels.c:27", "slow-library-call at kernels.c:57"} {
		if !strings.Contains(report, want) {
			t.Errorf("the report lacks %q", want)
		}
	}
}
