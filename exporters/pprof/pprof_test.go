package pprof_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/pprof/profile"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/accprof/activity"
	"github.com/proflib/proflib/exporters/pprof"
)

var (
	relax = activity.Frame{Function: "relax", File: "/src/jacobi.c", Line: 7}
	site  = &activity.Site{Frame: relax}
	timed = activity.DeviceTime{Source: accprof.TimeCUPTI, Busy: 1000}
)

func newProcess(rank int) *activity.Process {
	return &activity.Process{Program: "/bin/jacobi", Rank: rank, Ranks: -1, Exited: true}
}

// at is a span of the site, with a stack and range that no other shares, as in different processes.
func at(p *activity.Process, s activity.Span) activity.Span {
	s.Process, s.Site, s.Device = p, site, accprof.Device{Type: accprof.DeviceNvidia}
	s.Stack = &activity.Stack{Frames: []activity.Frame{relax, {Function: "main", File: "/src/jacobi.c", Line: 29}, {Module: "/lib/libc.so.6", Offset: 0x42}}}
	s.Range = &activity.Range{Name: "step", Parent: &activity.Range{Name: "solve"}}
	return s
}

func export(t *testing.T, spans ...activity.Span) *profile.Profile {
	t.Helper()
	var file bytes.Buffer
	e := pprof.New(&file)
	if err := errors.Join(e.Consume(spans), e.Close(t.Context())); err != nil {
		t.Fatal(err)
	}
	p, err := profile.Parse(&file)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func stackOf(s *profile.Sample) string {
	var names []string
	for _, location := range slices.Backward(s.Location) {
		name := location.Line[0].Function.Name
		if line := location.Line[0].Line; line != 0 {
			name += fmt.Sprint(":", line)
		}
		names = append(names, name)
	}
	return strings.Join(names, " > ")
}

func check[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestStacksAndValues(t *testing.T) {
	var spans []activity.Span
	for range 2 {
		p := newProcess(-1)
		spans = append(spans,
			activity.Span{Process: p, Kind: activity.KindDeviceInit, HostTime: 500},
			at(p, activity.Span{Kind: activity.KindAlloc, Bytes: 64}),
			at(p, activity.Span{Kind: activity.KindUpload, Name: "grid", Bytes: 64, HostTime: 2, OnDevice: timed}),
			at(p, activity.Span{Kind: activity.KindEnterData, HostTime: 1}),
			at(p, activity.Span{Kind: activity.KindUpload, Internal: true, Bytes: 24, OnDevice: timed}),
			at(p, activity.Span{Kind: activity.KindLaunch, Name: "k", HostTime: 3, OnDevice: timed}),
			at(p, activity.Span{Kind: activity.KindWait, ID: 9, Top: 2, HostTime: 7}),
			at(p, activity.Span{Kind: activity.KindDownload, Bytes: 8, OnDevice: timed}),
			at(p, activity.Span{Kind: activity.KindFree, Bytes: 64}),
			at(p, activity.Span{Kind: activity.KindCompute, Call: true, HostTime: 10}),
			activity.Span{Process: p, Kind: activity.KindProcess, Start: 100, End: 9000},
		)
	}
	p := export(t, spans...)
	got := map[string][]int64{}
	for _, s := range p.Sample {
		got[stackOf(s)] = s.Value
	}
	const directive = "libc.so.6+0x42 > main:29 > relax:7 > range solve > range step > parallel jacobi.c:7"
	check(t, map[string][]int64{
		"device_init":                           {0, 1000, 0, 0, 0, 0, 0},
		directive:                               {0, 22, 2, 0, 0, 0, 0},
		directive + " > alloc jacobi.c:7":       {0, 0, 0, 0, 0, 0, 128},
		directive + " > upload grid jacobi.c:7": {2000, 4, 0, 0, 128, 0, 0},
		directive + " > upload jacobi.c:7":      {2000, 0, 0, 0, 0, 0, 0},
		directive + " > kernel k jacobi.c:7":    {2000, 6, 0, 2, 0, 0, 0},
		directive + " > wait jacobi.c:7":        {0, 14, 0, 0, 0, 0, 0},
		directive + " > download jacobi.c:7":    {2000, 0, 0, 0, 0, 16, 0},
	}, got)
	check(t, "device_time", p.DefaultSampleType)
	check(t, "/bin/jacobi", p.Mapping[0].File)
	check(t, [2]int64{100, 8900}, [2]int64{p.TimeNanos, p.DurationNanos})
}

func TestLabels(t *testing.T) {
	p := export(t,
		at(newProcess(0), activity.Span{Call: true, Kind: activity.KindCompute, Thread: 11, Queue: 0}),
		at(newProcess(1), activity.Span{Call: true, Kind: activity.KindCompute, Thread: 11, Queue: accprof.AsyncSync}),
		at(newProcess(-1), activity.Span{Call: true, Kind: activity.KindCompute, Thread: 12, Queue: 3}),
	)
	var got []string
	for _, s := range p.Sample {
		got = append(got, fmt.Sprint(s.Label, s.NumLabel))
	}
	check(t, []string{
		"map[device:[nvidia:0]] map[queue:[0] rank:[0] thread:[11]]",
		"map[device:[nvidia:0] queue:[sync]] map[rank:[1] thread:[11]]",
		"map[device:[nvidia:0]] map[queue:[3] thread:[12]]",
	}, got)
}

func TestCommentsSayWhatIsMissing(t *testing.T) {
	killed := &activity.Process{Rank: 2, Ranks: 4, Recorded: 90, Lost: 10, LostOther: 3, Skipped: 5, CopiesHidden: true, Notes: []string{"Install CUPTI."}}
	whole := &activity.Process{Rank: 3, Ranks: 4, Exited: true, Notes: killed.Notes}
	p := export(t, at(killed, activity.Span{Kind: activity.KindLaunch}), activity.Span{Process: killed}, activity.Span{Process: whole})
	check(t, "host_time", p.DefaultSampleType)
	check(t, []string{
		"The sum of 2 processes.",
		"Has 2 of the job's 4 ranks.",
		"Device time is unknown, not 0, for 1 of 1 kernels and copies.",
		"Copies could not be seen, so upload_bytes and download_bytes are unknown, not 0.",
		"Incomplete: 1 of 2 processes did not exit normally.",
		"Incomplete: 10 of 100 events were lost.",
		"Incomplete: 3 records of device times, driver calls or ranges were lost.",
		"5 events outside the recorded time window are left out.",
		"Install CUPTI.",
	}, p.Comments)
	check(t, []string{"No kernel or copy was seen on a device, so there is no device_time."}, export(t).Comments)
}

func TestSizeDoesNotGrowWithTheRun(t *testing.T) {
	size := func(steps int) int {
		process, spans := newProcess(-1), make([]activity.Span, steps)
		for i := range spans {
			spans[i] = at(process, activity.Span{Kind: activity.KindCompute, Call: true, Thread: i, Queue: accprof.Async(i)})
			spans[i].Range.Parent.Name = fmt.Sprint("step ", i)
		}
		p, calls := export(t, spans...), int64(0)
		for _, s := range p.Sample {
			calls += s.Value[2]
		}
		check(t, int64(steps), calls)
		check(t, `Ranges after the first 1024 are summed as "(other ranges)".`, p.Comments[len(p.Comments)-1])
		return len(p.Sample) + len(p.Location)
	}
	check(t, size(2000), size(40000))
}

func TestOddNames(t *testing.T) {
	odd := &activity.Site{Frame: activity.Frame{Function: "f<é>\x1b[2J", File: "/a \"b\"\xff.c", Line: 1}}
	p := export(t, activity.Span{Process: newProcess(-1), Site: odd, Kind: activity.KindCompute, Call: true})
	check(t, "f<é>\uFFFD[2J:1 > parallel a \"b\"\uFFFD.c:1", stackOf(p.Sample[0]))
	check(t, odd.File, p.Sample[0].Location[1].Line[0].Function.Filename)
}

func TestFailures(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer full.Close()
	if err := pprof.New(full).Close(t.Context()); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("a full disk gave %v", err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := pprof.New(io.Discard).Close(ended); !errors.Is(err, context.Canceled) {
		t.Errorf("Close after its deadline gave %v", err)
	}
}

// rankSpans is one execution each of 256 directives, with a kernel.
func rankSpans(rank int) (spans []activity.Span) {
	process := newProcess(rank)
	for line := range 256 {
		compute := at(process, activity.Span{Kind: activity.KindCompute, Call: true, HostTime: 5})
		compute.Site = &activity.Site{Frame: activity.Frame{Function: relax.Function, File: relax.File, Line: line + 1}}
		launch := compute
		launch.Kind, launch.Call, launch.Name, launch.OnDevice = activity.KindLaunch, false, "relax$_omp_fn$0", timed
		spans = append(spans, launch, compute)
	}
	return spans
}

func BenchmarkConsume(b *testing.B) {
	e, spans := pprof.New(io.Discard), rankSpans(0)
	b.ReportAllocs()
	for b.Loop() {
		if err := e.Consume(spans); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.N*len(spans))/b.Elapsed().Seconds(), "spans/s")
}

func BenchmarkMerge256Ranks(b *testing.B) {
	for b.Loop() {
		e := pprof.New(io.Discard)
		for rank := range 256 {
			if err := e.Consume(rankSpans(rank)); err != nil {
				b.Fatal(err)
			}
		}
		if err := e.Close(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapSys)/1e6, "peak-heap-MB")
}
