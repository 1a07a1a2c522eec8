package report

import (
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/rivo/uniseg"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/accprof/activity"
	"github.com/proflib/proflib/internal/testkit/script"
	"github.com/proflib/proflib/internal/text"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const (
	grid, next = 0x1000_0000, 0x2000_0000
	gridBytes  = 8 << 20
	ms         = time.Millisecond
)

func onGrid(kind activity.Kind, array uintptr) activity.Span {
	s := script.Data(kind, array, gridBytes)
	s.Name = map[uintptr]string{grid: "grid"}[array]
	return s
}

func collect(t testing.TB, scripts ...*script.Script) *Report {
	c := NewCollector()
	script.Play(t, c, scripts...)
	return c.Report()
}

func written(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var b bytes.Buffer
	if err := write(&b); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

// screens returns the report and the summary, having checked that they are plain text that fits.
func screens(t *testing.T, r *Report) (full, summary string) {
	t.Helper()
	full = written(t, func(w io.Writer) error { return r.WriteText(w, Options{Rows: 10, Findings: 3}) })
	summary = written(t, r.WriteSummary)
	for line := range strings.SplitSeq(full+summary, "\n") {
		control := strings.ContainsFunc(line, func(r rune) bool { return !strconv.IsGraphic(r) })
		if control || !utf8.ValidString(line) || uniseg.StringWidth(line) > text.Columns {
			t.Errorf("line %q does not suit a terminal", line)
		}
	}
	return full, summary
}

func asJSON(t *testing.T, r *Report) string {
	t.Helper()
	return written(t, func(w io.Writer) error { return r.WriteJSON(w, 0) })
}

func decoded(t *testing.T, r *Report) (out jsonReport) {
	t.Helper()
	if err := json.Unmarshal([]byte(asJSON(t, r)), &out); err != nil {
		t.Fatal(err)
	}
	return out
}

// solver has wasteful synchronous steps, then a pipeline over two queues.
func solver() *script.Script {
	s := script.New()
	s.Spend(activity.KindDeviceInit, nil, 30*ms)
	for range 10 {
		s.Compute(7, onGrid(activity.KindCreate, grid), onGrid(activity.KindUpload, grid), script.Kernel(2*ms, 8448),
			onGrid(activity.KindDownload, grid), onGrid(activity.KindDelete, grid))
		s.Idle(ms)
	}
	s.Region(20, []activity.Span{onGrid(activity.KindCreate, next)}, []activity.Span{onGrid(activity.KindDelete, next)}, func() {
		for i := range 4 {
			s.Queue = accprof.Async(i % 2)
			s.Compute(22, script.Kernel(10*ms, 64))
		}
		s.Queue = accprof.AsyncSync
		s.Wait(25)
	})
	return s
}

func job() (ranks []*script.Script) {
	for _, rank := range []int{0, 1, 2, 5} {
		s := script.New()
		s.Rank, s.Ranks, s.PID = rank, 8, 100+rank
		s.Compute(7, script.Kernel(time.Duration(100+rank*rank*10)*ms, 8448))
		s.Update(9, onGrid(activity.KindDownload, grid))
		ranks = append(ranks, s)
	}
	return ranks
}

func withoutCUPTI() *script.Script {
	s := script.New()
	s.Runtime, s.TimeSource, s.CopiesHidden = "libgomp", accprof.TimeUnknown, true
	s.Notes = []string{"CUPTI was not found."}
	s.Do(activity.KindCompute, script.Site(accprof.ConstructParallel, activity.Frame{Function: "relax", Module: "/bin/solver", Offset: 0x11d4}),
		script.Kernel(ms, 8448))
	return s
}

func stepper() *script.Script {
	s := script.New()
	s.Range("output", func() { s.Idle(ms) })
	for range 3 {
		s.Range("step", func() {
			s.Range("halo", func() { s.Update(9, onGrid(activity.KindDownload, grid)) })
			s.Compute(7, script.Kernel(2*ms, 8448))
		})
	}
	return s
}

func TestGolden(t *testing.T) {
	for name, scripts := range map[string][]*script.Script{"solver": {solver()}, "job": job(), "ranges": {stepper(), stepper()}, "untimed": {withoutCUPTI()}} {
		r := collect(t, scripts...)
		full, summary := screens(t, r)
		for file, got := range map[string]string{name + ".txt": full + "\n-- summary --\n" + summary, name + ".json": asJSON(t, r)} {
			path := filepath.Join("testdata", file)
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(path)
			if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
				t.Errorf("%s (run with -update to accept): %v\n%s", path, err, diff)
			}
		}
	}
}

func TestTimeIsSharedOutOnce(t *testing.T) {
	const copying = 20 * (gridBytes / 10)
	out := decoded(t, collect(t, solver()))
	// The second queue starts one construct's overhead after the first.
	kernels := 20*ms + 20*ms + script.Overhead
	want := jsonTime{Startup: 30 * ms, Kernels: &kernels, Copies: new(time.Duration(copying)), Runtime: 13 * script.Overhead, Rest: 10 * ms}
	want.Wall = want.Startup + kernels + copying + want.Runtime + want.Rest
	if diff := cmp.Diff(&want, out.Time); diff != "" {
		t.Error(diff)
	}
	if d := out.Devices[0]; *d.Busy != kernels+copying || *d.Overlap != 20*ms-script.Overhead || d.Queues != 3 || *d.Peak != gridBytes {
		t.Errorf("busy %v, overlap %v, %d queues, peak %d", *d.Busy, *d.Overlap, d.Queues, *d.Peak)
	}
}

func TestAsynchronousWorkIsChargedToItsOwnLine(t *testing.T) {
	byLine := map[int]jsonSite{}
	for _, site := range decoded(t, collect(t, solver())).Sites {
		byLine[*site.Line] = site
	}
	if kernel := byLine[22]; kernel.Total != 40*ms || *kernel.Median != 10*ms || kernel.Host != 4*script.Overhead {
		t.Errorf("kernel: %+v", kernel)
	}
	if wait := byLine[25]; wait.Total != 0 || *wait.Device != 0 || wait.Host < 19*ms {
		t.Errorf("wait: %+v", wait)
	}
	if region := byLine[20]; region.Calls != 1 || *region.Median != 2*script.Overhead {
		t.Errorf("region: %+v", region)
	}
}

func TestCallsAreTimedWhateverTheOrderOfSpans(t *testing.T) {
	for name, reorder := range map[string]func(s []activity.Span){
		"two threads": func(s []activity.Span) { s[1], s[2] = s[2], s[1] },
		"late":        func(s []activity.Span) { s[0].Late, s[2].Late = true, true; s[0], s[3] = s[3], s[0] },
	} {
		s := script.New()
		s.Queue = 1
		s.Compute(1, script.Kernel(ms, 8))
		s.Compute(1, script.Kernel(3*ms, 8))
		reorder(s.Spans)
		if line := collect(t, s).Lines[0]; (*line.perCall(0.5)-ms).Abs() > ms/60 || *line.perCall(0.99) != 3*ms {
			t.Errorf("%s: median %v, p99 %v", name, line.perCall(0.5), line.perCall(0.99))
		}
	}
}

func TestACallHasTheHostTimeOfItsLateCopies(t *testing.T) {
	s := script.New()
	s.Region(20, []activity.Span{onGrid(activity.KindUpload, grid)}, nil, func() { s.Idle(ms) })
	upload := s.Spans[0]
	upload.Late = true
	s.Spans = append(s.Spans[1:], upload)
	if site := decoded(t, collect(t, s)).Sites[0]; site.Total != 2*script.Overhead+upload.HostTime || *site.Median != site.Total {
		t.Errorf("one call took %v, and the median is %v", site.Total, *site.Median)
	}
}

func TestAWaitForSeveralQueuesIsOneCall(t *testing.T) {
	s, wait := script.New(), script.At(accprof.ConstructWait, 9)
	for range 3 {
		s.Spend(activity.KindWait, wait, 20*ms)
		s.Spend(activity.KindWait, wait, 300*ms)
		s.Spans[len(s.Spans)-1].Call = false
	}
	if site := decoded(t, collect(t, s)).Sites[0]; site.Calls != 3 || *site.Median != 320*ms || *site.P99 != 320*ms {
		t.Errorf("%d calls, median %v, p99 %v", site.Calls, *site.Median, *site.P99)
	}
}

func TestAJobIsHeadedByItsLongestRank(t *testing.T) {
	if full, _ := screens(t, collect(t, job()...)); !strings.HasPrefix(full, "solver, 4 ranks, 351 ms for the longest, ") {
		t.Error(full)
	}
}

func TestWhatIsMissingIsSaid(t *testing.T) {
	changed := func(change func(s *script.Script)) []*script.Script {
		s := solver()
		change(s)
		return []*script.Script{s}
	}
	for want, scripts := range map[string][]*script.Script{
		"no process left a file":                           nil,
		"No OpenACC events were fired":                     {script.New()},
		"No construct ran inside the recorded time window": changed(func(s *script.Script) { s.Spans, s.Skipped = nil, 5 }),
		"0 lost, 5 skipped":                                changed(func(s *script.Script) { s.Skipped = 5 }),
		"INCOMPLETE: 3 events lost":                        changed(func(s *script.Script) { s.Lost = 3 }),
		"device times emulated":                            changed(func(s *script.Script) { s.TimeSource = accprof.TimeEmulation }),
		"holds 2 runs (other, run)":                        append(changed(func(s *script.Script) { s.RunID = "other" }), solver()),
		"Missing ranks: 3-4, 6-7.":                         job(),
		"reported 1 error; the first at solver.c:30: absent": changed(func(s *script.Script) {
			s.Update(30, activity.Span{Kind: activity.KindError, Name: "solver.c:30: absent"})
		}),
		"INCOMPLETE: process 100 did not exit normally; still open: parallel at solver.c:30.": changed(func(s *script.Script) {
			s.Compute(30, script.Kernel(ms, 8))
			s.Exited, s.Spans[len(s.Spans)-1].Unfinished, s.Spans[len(s.Spans)-2].Unfinished = false, true, true
		}),
	} {
		full, summary := screens(t, collect(t, scripts...))
		for _, screen := range []string{full, summary} {
			if !strings.Contains(strings.Join(strings.Fields(screen), " "), want) {
				t.Errorf("no %q in\n%s", want, screen)
			}
		}
	}
}

func TestRangesAreBoundedAndKeepTheirSums(t *testing.T) {
	const steps = maxRanges
	s := script.New()
	s.Range("all", func() {
		for i := range steps {
			s.Range(strconv.Itoa(i), func() { s.Range("inner", func() { s.Compute(7, script.Kernel(ms, 8)) }) })
		}
	})
	ranges := collect(t, s).ranges
	if all, other := ranges[0], ranges[1]; len(ranges) > maxRanges+2 || all.Launches != steps || other.name != otherRanges || other.count != other.Launches {
		t.Errorf("%d ranges, the first %+v and %+v", len(ranges), all.measured, other)
	}
}

func TestPeakMemorySurvivesUnseenFrees(t *testing.T) {
	s := script.New()
	for range 5 {
		s.Compute(7, onGrid(activity.KindAlloc, grid), onGrid(activity.KindAlloc, next))
	}
	if peak := collect(t, s).devices[0].peak; peak != 2*gridBytes {
		t.Errorf("peak %d", peak)
	}
}

func TestShutdownReleasesMemory(t *testing.T) {
	s := script.New()
	for range 3 {
		s.Compute(7, onGrid(activity.KindCreate, grid))
		s.Do(activity.KindDeviceShutdown, script.At(accprof.ConstructRuntimeAPI, 8))
	}
	if peak := collect(t, s).devices[0].peak; peak != gridBytes {
		t.Errorf("peak %d", peak)
	}
}

func TestALaunchOnTheHostIsNoUntimedDeviceWork(t *testing.T) {
	s := script.New()
	s.Compute(7, script.Kernel(ms, 8))
	s.Device.Type, s.TimeSource = accprof.DeviceHost, accprof.TimeUnknown
	s.Compute(7, script.Kernel(ms, 8))
	s.TimeSource = accprof.TimeCUPTI
	if out := decoded(t, collect(t, s)); out.Sites[0].Untimed != 0 || len(out.Unanswered) != 0 {
		t.Errorf("%d untimed; cannot tell %v", out.Sites[0].Untimed, out.Unanswered)
	}
}

func TestATimeWindowHasItsOwnWallTimeAndNoPeak(t *testing.T) {
	s := script.New()
	s.Skipped = 100
	s.Idle(time.Hour)
	s.Compute(7, onGrid(activity.KindCreate, grid), script.Kernel(ms, 8))
	s.Idle(time.Hour)
	if out := decoded(t, collect(t, s)); out.Time.Wall != ms+script.Overhead || out.Devices[0].Peak != nil {
		t.Errorf("wall time %v, peak %v", out.Time.Wall, out.Devices[0].Peak)
	}
}

func TestNotesAppearOnce(t *testing.T) {
	_, summary := screens(t, collect(t, withoutCUPTI(), withoutCUPTI()))
	if strings.Count(summary, "CUPTI was not found.") != 1 || strings.Count(summary, "-g") != 1 {
		t.Error(summary)
	}
}

func TestOddNamesStayText(t *testing.T) {
	const odd = "a \"b\" 計算\x1b[2J\n\xff"
	s := script.New()
	s.Program, s.Host, s.Notes, s.Exited = odd, odd, []string{odd}, false
	for _, name := range []string{odd, strings.Repeat(odd, 20)} {
		site := script.Site(accprof.ConstructParallel, activity.Frame{Function: name, File: name, Line: 7})
		s.Do(activity.KindCompute, site, script.Kernel(5*ms, 1))
		s.Spans[len(s.Spans)-1].Unfinished = true
	}
	r := collect(t, s)
	if full, _ := screens(t, r); !strings.Contains(full, `a "b" 計算\x1b[2J\n\xff:7`) {
		t.Error(full)
	}
	if file := *decoded(t, r).Sites[0].File; file != strings.ToValidUTF8(odd, "\ufffd") {
		t.Errorf("file %q", file)
	}
}

func TestSortAndLimit(t *testing.T) {
	r := collect(t, solver())
	for name, want := range map[string][]int{"total": {22, 7, 20, 25}, " Calls ": {7, 22, 20, 25}, "host": {7, 25, 22, 20}, "line": {7, 20, 22, 25}, "p99": {25, 22, 7, 20}} {
		order, err := ParseOrder(name)
		if err != nil {
			t.Fatal(err)
		}
		r.Sort(order)
		if got := each(r.Lines, func(l *Line) int { return l.Site.Line }); !slices.Equal(got, want) {
			t.Errorf("by %s: got %v, want %v", name, got, want)
		}
	}
	if _, err := ParseOrder("colour"); err == nil {
		t.Error("an unknown order was taken")
	}
	s := solver()
	s.Update(30, onGrid(activity.KindUpload, next))
	short := written(t, func(w io.Writer) error { return collect(t, s).WriteText(w, Options{Rows: 1, Findings: 1}) })
	if !strings.Contains(short, "and 4 more lines") || !strings.Contains(short, "Also: unused-transfer at solver.c:30") {
		t.Error(short)
	}
}
