package otel

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/proflib/proflib/accprof/activity"
)

// process is what a trace knows of one process.
type process struct {
	*node
	total activity.Cost // of all its spans in the trace
}

// draft is a trace in the making.
type draft struct {
	exporter *Exporter
	first    *activity.Process
	waiting  assembler
	// needed holds the containers that have something to show, and so are shown even from outside the window.
	needed    map[spanKey]bool
	processes map[*activity.Process]*process
	overview  *overview // nil if all spans are sent
	renderer  *renderer // nil until the first span is sent

	consumed, filtered uint64
	end                int64 // the latest host time seen
}

func newDraft(e *Exporter, first *activity.Process) *draft {
	d := &draft{
		exporter: e, first: first,
		waiting: assembler{}, needed: map[spanKey]bool{}, processes: map[*activity.Process]*process{},
	}
	if e.options.MaxSpans != AllSpans {
		d.overview = newOverview(int(e.options.MaxSpans))
	}
	return d
}

func (d *draft) add(ctx context.Context, n *node) {
	d.consumed += n.count()
	d.end = max(d.end, n.End)
	if d.waiting.add(n) {
		d.addTree(ctx, n)
	}
}

func (d *draft) addTree(ctx context.Context, root *node) {
	if !d.inWindow(root) {
		for n := range root.subtree() {
			d.filtered += n.count()
		}
		return
	}
	p := d.process(root.Process)
	if root.Kind == activity.KindProcess {
		p.node = root
		return
	}
	for n := range root.subtree() {
		n.addCostTo(&p.total)
	}
	if d.overview != nil {
		d.overview.add(root)
		return
	}
	if root.Late && d.exporter.window.mayLack(root.Start) {
		root.Parent = activity.ProcessSpanID
	}
	for n := range root.subtree() {
		if !n.isEvent() {
			d.exporter.delivery.add(ctx, d.render().span(n, n.Parent, 0))
		}
	}
}

func (d *draft) inWindow(root *node) bool {
	w := &d.exporter.window
	if w.from == 0 && w.to == 0 {
		return true
	}
	shown := root.Kind == activity.KindProcess && d.processes[root.Process] != nil
	for n := range root.subtree() {
		shown = shown || d.needed[n.key()] || w.overlaps(n.Start, n.lastMoment())
		delete(d.needed, n.key())
	}
	if shown && !root.Late {
		d.needed[root.parentKey()] = true
	}
	return shown
}

func (d *draft) process(of *activity.Process) *process {
	p := d.processes[of]
	if p == nil {
		p = &process{}
		d.processes[of] = p
	}
	return p
}

func (d *draft) render() *renderer {
	if d.renderer == nil {
		d.renderer = d.exporter.newRenderer(d.first)
	}
	return d.renderer
}

// finish sends what is left, and returns the trace's root: an invalid one if the trace is empty.
func (d *draft) finish(ctx context.Context) trace.SpanContext {
	d.adoptOrphans(ctx)
	if len(d.processes) == 0 {
		return trace.SpanContext{}
	}
	processes := d.sortedProcesses()
	chosen := plan{processes: processes}
	if d.overview != nil {
		chosen = d.overview.plan(processes)
	}
	r, out := d.render(), d.exporter.delivery
	// The outline goes first, so that what a failing collector does take can be read.
	root := r.root(processes, chosen, d.consumed, d.filtered)
	out.add(ctx, root)
	rootContext := root.spans[0].SpanContext
	if len(processes) > 1 {
		for _, p := range chosen.processes {
			out.add(ctx, r.process(p, rootContext))
		}
	}
	for i, s := range chosen.summaries {
		out.add(ctx, r.summary(s, i, rootContext))
	}
	for _, shown := range chosen.spans {
		out.add(ctx, r.span(shown.node, shown.under, shown.foldedChildren))
	}
	return rootContext
}

// adoptOrphans puts the spans whose parents never came under their processes.
func (d *draft) adoptOrphans(ctx context.Context) {
	orphans := slices.Concat(slices.Collect(maps.Values(d.waiting))...)
	slices.SortFunc(orphans, func(a, b *node) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.ID, b.ID)) })
	for _, n := range orphans {
		n.Parent, n.Top = activity.ProcessSpanID, n.ID
		d.addTree(ctx, n)
	}
}

// sortedProcesses also makes a stand-in for each process whose own span has not come.
func (d *draft) sortedProcesses() []*process {
	for of, p := range d.processes {
		if p.node == nil {
			p.node = &node{running: true, Span: activity.Span{
				ID: activity.ProcessSpanID, Kind: activity.KindProcess, Process: of, Start: of.Start, End: d.end, Unfinished: true,
			}}
		}
	}
	return slices.SortedFunc(maps.Values(d.processes), func(x, y *process) int {
		a, b := x.Process, y.Process
		return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Start, b.Start), cmp.Compare(a.Host, b.Host), cmp.Compare(a.PID, b.PID))
	})
}
