package perfetto

import "github.com/proflib/proflib/accprof/activity"

// nesting puts events of the same nanosecond in the right order.
//
// Perfetto sorts events by time, then by their place in the file, and nests slices by that order. Children come
// here before their parents, and often begin with them: a data region begins with its entry. So the events at
// the moment of a parent's first child are kept back until the parent has come, one group for each open span.
type nesting struct {
	kept  map[activity.SpanID]group // by the parent that they wait for
	spare []buffer
}

// group is the events of one moment, in order.
type group struct {
	time   int64
	events buffer
}

// place takes the event that begins a span and, unless it is empty, the event that ends it.
func (n *nesting) place(out *buffer, s *activity.Span, start, end int64, beginEvent, endEvent buffer) {
	first, waits := n.kept[s.Parent]
	if !waits && s.Parent != activity.ProcessSpanID && !s.Late {
		first, waits = group{start, n.newBuffer()}, true
	}
	waits = waits && first.time == start
	emit := func(time int64, events buffer) {
		if waits && time == start {
			first.events = append(first.events, events...)
		} else {
			*out = append(*out, events...)
		}
	}
	emit(start, beginEvent)
	if children, ok := n.kept[s.ID]; ok {
		emit(children.time, children.events)
		delete(n.kept, s.ID)
		n.spare = append(n.spare, children.events[:0])
	}
	emit(end, endEvent)
	if waits {
		n.kept[s.Parent] = first
	}
}

func (n *nesting) newBuffer() (b buffer) {
	if last := len(n.spare) - 1; last >= 0 {
		b, n.spare = n.spare[last], n.spare[:last]
	}
	return b
}

// releaseAll writes the events whose parents never came.
func (n *nesting) releaseAll(out *buffer) {
	for _, g := range n.kept {
		*out = append(*out, g.events...)
	}
	clear(n.kept)
}
