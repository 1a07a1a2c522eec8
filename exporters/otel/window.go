package otel

import (
	"math"
	"time"
)

// window is the stretch of time that a trace shows. Its moments are Unix nanoseconds.
type window struct {
	from, to   time.Duration
	anchored   bool
	start, end int64
	// periodStart is how far the traces of earlier Flushes reached.
	periodStart int64
}

// anchor sets the moment from which from and to count, the first time that it is called.
func (w *window) anchor(origin int64) {
	if w.anchored {
		return
	}
	w.anchored, w.start, w.end = true, math.MinInt64, math.MaxInt64
	after := func(d time.Duration) int64 { return origin + min(int64(d), math.MaxInt64-max(origin, 0)) }
	if w.from != 0 {
		w.start = after(w.from)
	}
	if w.to != 0 {
		w.end = after(w.to)
	}
}

func (w *window) overlaps(start, end int64) bool { return start <= w.end && end >= w.start }

// clip cuts a long span down to the window, or else the work inside it would be drawn too thin to see.
func (w *window) clip(start, end int64) (int64, int64) {
	clipped := min(max(start, w.start, w.periodStart), end)
	return clipped, max(min(end, w.end), clipped)
}

// mayLack reports whether a span that began at start can be missing from this trace.
func (w *window) mayLack(start int64) bool { return start < w.start || start <= w.periodStart }
