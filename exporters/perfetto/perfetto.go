// Package perfetto streams spans to a timeline in Perfetto's protobuf format, for https://ui.perfetto.dev.
//
// Each process has a track for each host thread and each device queue, and a counter of each device's memory.
// Arrows lead from a launch or copy to its work on the device.
package perfetto

import (
	"context"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/proflib/proflib/accprof/activity"
)

// Options choose a window of the run. Slices that cross its edges are cut there.
type Options struct {
	// From and To count from the start of the first process. A To of 0 is the end of the run.
	From, To time.Duration
}

// Exporter is an [activity.Sink] that writes as it goes. Its memory does not grow with the length of the run.
type Exporter struct {
	w       io.Writer
	options Options
	// from and to are the window in Unix nanoseconds, once the first span has come.
	from, to int64
	filtered uint64
	failed   bool

	out       buffer // not yet written to w
	names     dictionary
	processes map[*activity.Process]*process
	pids      map[int]bool
	lastTrack uint64
	lastFlow  uint64
	scratch   buffer
}

const writeSize = 1 << 16

// New returns an Exporter that writes to w, and leaves it open.
func New(w io.Writer, options Options) *Exporter {
	e := &Exporter{w: w, options: options, processes: map[*activity.Process]*process{}, pids: map[int]bool{}}
	e.out.packet(func() { e.out.number(packetSequenceFlags, sequenceStateCleared) })
	e.names = newDictionary(&e.out)
	return e
}

// Filtered is the number of spans so far that lay wholly outside the window.
func (e *Exporter) Filtered() uint64 { return e.filtered }

// Consume implements [activity.Sink].
func (e *Exporter) Consume(spans []activity.Span) error {
	for i := range spans {
		e.add(&spans[i])
		if len(e.out) >= writeSize {
			if err := e.write(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close writes the rest of the timeline, unless ctx has ended or Consume has returned an error.
func (e *Exporter) Close(ctx context.Context) error {
	if e.failed {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return fmt.Errorf("writing the Perfetto timeline: %w", err)
	}
	for _, p := range e.processes {
		e.finish(p)
	}
	return e.write()
}

func (e *Exporter) write() error {
	_, err := e.w.Write(e.out)
	e.out = e.out[:0]
	if err != nil {
		e.failed = true
		return fmt.Errorf("writing the Perfetto timeline: %w", err)
	}
	return nil
}

func (e *Exporter) add(s *activity.Span) {
	p := e.processes[s.Process]
	if p == nil {
		if len(e.pids) == 0 {
			e.openWindow(s.Process.Start)
		}
		p = e.addProcess(s.Process)
	}
	if s.Kind == activity.KindAlloc || s.Kind == activity.KindFree {
		e.countMemory(p, s)
	}
	start, end, hostVisible := e.clip(s.Start, s.End)
	deviceStart, deviceEnd, deviceVisible := e.clip(s.OnDevice.Start, s.OnDevice.End)
	// A copy that was packed into another is timed, but took no time of its own.
	deviceVisible = deviceVisible && s.OnDevice.Busy > 0
	var flow uint64
	if hostVisible && deviceVisible {
		e.lastFlow++
		flow = e.lastFlow
	}
	if deviceVisible {
		e.drawOnDevice(p, s, deviceStart, deviceEnd, flow)
	}
	switch {
	case hostVisible && s.Kind == activity.KindProcess:
		e.drawProcess(p, s, start, end)
	case hostVisible:
		e.drawOnHost(p, s, start, end, flow)
	case !deviceVisible:
		e.filtered++
	}
	if s.Kind == activity.KindProcess {
		e.finish(p)
		delete(e.processes, s.Process)
	}
}

func (e *Exporter) openWindow(origin int64) {
	after := func(d time.Duration) int64 { return origin + min(int64(d), math.MaxInt64-origin) }
	// Without a From, a process that started before the first one is not cut.
	e.from, e.to = 0, math.MaxInt64
	if e.options.From != 0 {
		e.from = after(e.options.From)
	}
	if e.options.To != 0 {
		e.to = after(e.options.To)
	}
}

func (e *Exporter) clip(start, end int64) (from, to int64, visible bool) {
	from, to = max(start, e.from), min(max(start, end), e.to)
	return from, to, from <= to
}

// finish writes what has been kept back for a process.
func (e *Exporter) finish(p *process) {
	p.nesting.releaseAll(&e.out)
	for _, d := range p.devices {
		e.showMemoryAtStart(p, d)
	}
}
