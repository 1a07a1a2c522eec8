package activity

import (
	"github.com/proflib/proflib/accprof"
)

const (
	batchSize = 512
	// maxCached bounds the tables that only save work or memory; a full one is emptied.
	maxCached = 1 << 16
)

// Builder makes spans from the events of any number of processes, for one [Sink]. Tools do not need one:
// packages tool and recording hand them spans. Neither it nor its Timelines may be used concurrently.
type Builder struct {
	sink    Sink
	failure error
	batch   []Span
	spare   []*node

	sites       map[Site]*Site
	siteByStack map[stackSite]*Site
	ranges      map[Range]*Range
}

type stackSite struct {
	stack     *Stack
	construct accprof.Construct
}

// NewBuilder returns a Builder that feeds sink. Closing the sink is left to the caller.
func NewBuilder(sink Sink) *Builder {
	return &Builder{
		sink:        sink,
		batch:       make([]Span, 0, batchSize),
		sites:       map[Site]*Site{},
		siteByStack: map[stackSite]*Site{},
		ranges:      map[Range]*Range{},
	}
}

// Flush hands the sink the spans that are ready. It returns the sink's first error, after which spans are dropped.
func (b *Builder) Flush() error {
	if b.failure == nil && len(b.batch) > 0 {
		b.failure = b.sink.Consume(b.batch)
	}
	b.batch = b.batch[:0]
	return b.failure
}

func (b *Builder) deliver(n *node) {
	b.batch = append(b.batch, n.Span)
	b.spare = append(b.spare, n)
	if len(b.batch) == batchSize {
		_ = b.Flush() // kept for the caller's next Flush
	}
}

func (b *Builder) newNode() *node {
	last := len(b.spare) - 1
	if last < 0 {
		return new(node)
	}
	n := b.spare[last]
	b.spare = b.spare[:last]
	*n = node{}
	return n
}

// site prefers the stack to the runtime's own word, which has no inlining and, in libgomp, no line.
func (b *Builder) site(stack *Stack, source *accprof.Source, construct accprof.Construct) *Site {
	if stack == nil || len(stack.Frames) == 0 || stack.Frames[0].Line == 0 && source.Line > 0 {
		return b.intern(Frame{Function: source.Function, File: source.File, Line: source.Line}, construct)
	}
	key := stackSite{stack, construct}
	site := b.siteByStack[key]
	if site == nil {
		site = b.intern(stack.Frames[0], construct)
		cache(b.siteByStack, key, site)
	}
	return site
}

func (b *Builder) intern(frame Frame, construct accprof.Construct) *Site {
	if frame.Line > 0 {
		frame.Module, frame.Offset = "", 0
	}
	key := Site{frame, construct}
	if b.sites[key] == nil {
		b.sites[key] = new(key)
	}
	return b.sites[key]
}

func (b *Builder) namedRange(name string, parent *Range) *Range {
	key := Range{name, parent}
	if b.ranges[key] == nil {
		cache(b.ranges, key, new(key))
	}
	return b.ranges[key]
}

func cache[K comparable, V any](table map[K]V, key K, value V) {
	if len(table) >= maxCached {
		clear(table)
	}
	table[key] = value
}
