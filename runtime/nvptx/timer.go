package nvptx

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/internal/cuda"
	"github.com/proflib/proflib/runtime"
)

const (
	// collectEvery bounds the events in use when a program never waits. The driver bounds the unfinished work.
	collectEvery = 64
	// maxAnchorAge keeps offsets from the anchor small, as the driver gives them with seven digits.
	maxAnchorAge = int64(100 * time.Millisecond)
)

// timer times work between two CUDA events, and reads them once the device has passed them. It never waits.
//
// Events give only differences, so one of them is the anchor, with an estimate of its time on the host's clock.
// Work cannot start before it was queued, nor end after it was read: each breach corrects the estimate.
type timer struct {
	context *cuda.Context
	report  func(accprof.Work)

	mu       sync.Mutex
	pending  []measurement
	started  int
	spare    []cuda.Event
	anchor   cuda.Event
	anchorAt int64
}

type measurement struct {
	work       accprof.Work
	queuedAt   int64
	start, end cuda.Event // 0 if the driver refused
}

// measure runs enqueue, which puts op on q, and times the work if op asks for that.
func (t *timer) measure(op runtime.Op, q *queue, kind accprof.WorkKind, bytes int, enqueue func() error) error {
	if op.Number == 0 {
		return enqueue()
	}
	m := measurement{work: accprof.Work{Operation: op.Number, Kind: kind, Source: accprof.TimeCUDAEvents, Stream: q.id, Bytes: uint64(bytes)}}
	q.timing.Lock()
	m.queuedAt = runtime.Now()
	m.start = t.record(q)
	err := enqueue()
	m.end = t.record(q)

	t.mu.Lock()
	q.timing.Unlock()
	if err == nil {
		t.pending = append(t.pending, m)
	} else {
		t.recycle(m.start, m.end)
	}
	t.started++
	due := t.started%collectEvery == 0
	t.mu.Unlock()
	if due {
		t.collect()
	}
	return err
}

// record returns 0 if it fails: the program's work goes on untimed.
func (t *timer) record(q *queue) cuda.Event {
	var event cuda.Event
	t.mu.Lock()
	if last := len(t.spare) - 1; last >= 0 {
		event, t.spare = t.spare[last], t.spare[:last]
	}
	t.mu.Unlock()
	if event == 0 {
		event, _ = t.context.NewEvent(cuda.Stopwatch)
	}
	if event != 0 && t.context.Record(event, q.stream()) != nil {
		_ = t.context.DestroyEvent(event)
		return 0
	}
	return event
}

func (t *timer) recycle(events ...cuda.Event) {
	for _, event := range events {
		if event != 0 {
			t.spare = append(t.spare, event)
		}
	}
}

// collect reports the work that has finished.
func (t *timer) collect() {
	var finished []accprof.Work
	var behind []uint32 // streams with unfinished work
	t.mu.Lock()
	t.pending = slices.DeleteFunc(t.pending, func(m measurement) bool {
		if slices.Contains(behind, m.work.Stream) {
			return false
		}
		if errors.Is(t.read(&m), cuda.ErrNotReady) {
			behind = append(behind, m.work.Stream)
			return false
		}
		t.recycle(m.start, m.end)
		finished = append(finished, m.work)
		return true
	})
	t.mu.Unlock()
	for _, work := range finished {
		t.report(work)
	}
}

// read sets the work's times, or leaves them 0. It may swap m.start for the old anchor.
func (t *timer) read(m *measurement) error {
	if m.start == 0 || m.end == 0 {
		return nil
	}
	duration, err := t.context.Elapsed(m.start, m.end)
	if err != nil {
		return err
	}
	start := m.queuedAt
	if t.anchor != 0 {
		offset, err := t.context.Elapsed(t.anchor, m.start)
		if err != nil {
			return err
		}
		start = max(m.queuedAt, min(t.anchorAt+offset, runtime.Now()-duration))
		t.anchorAt = start - offset
	}
	if t.anchor == 0 || start-t.anchorAt > maxAnchorAge {
		t.anchor, t.anchorAt, m.start = m.start, start, t.anchor
	}
	m.work.Start, m.work.End = start, start+duration
	return nil
}

// close reports everything. The device is idle or lost, so nothing is left unready.
func (t *timer) close() {
	t.collect()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.recycle(t.anchor)
	for _, event := range t.spare {
		_ = t.context.DestroyEvent(event) // fails only if the context is lost, which the caller knows
	}
	t.anchor, t.spare = 0, nil
}
