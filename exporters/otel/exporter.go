package otel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/proflib/proflib/accprof/activity"
)

// ErrNoEndpoint is returned by [New] when neither the options nor the environment say where the trace goes.
var ErrNoEndpoint = errors.New("no OTLP endpoint: give one, such as http://localhost:4318, or set OTEL_EXPORTER_OTLP_ENDPOINT")

// Exporter is an [activity.Sink] that makes a trace. Its methods must be called one at a time.
type Exporter struct {
	options  Options
	ui       string            // Jaeger's address, or empty
	caller   trace.SpanContext // from TRACEPARENT
	delivery *delivery
	window   window
	draft    *draft // nil until the trace's first span
	total    Result

	live     bool
	period   int
	previous trace.SpanContext // the root of the last period's trace
}

// New checks the options and the environment. It does not touch the network.
func New(options Options) (*Exporter, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	options.MaxSpans = options.MaxSpans.orDefault()
	carrier := propagation.MapCarrier{"traceparent": getenv("TRACEPARENT"), "tracestate": os.Getenv("TRACESTATE")}
	e := &Exporter{
		options: options,
		caller:  trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier)),
		window:  window{from: options.From, to: options.To},
	}
	var err error
	if options.Writer != nil {
		e.delivery, err = newDelivery(fileDestination(options.Writer))
		return e, err
	}
	collector, err := collectorDestination(options.Endpoint)
	if err != nil {
		return nil, err
	}
	if e.ui, err = jaegerUI(); err != nil {
		return nil, err
	}
	e.delivery, err = newDelivery(collector)
	return e, err
}

// Consume implements [activity.Sink]. It does not fail: spans that cannot be delivered are counted.
func (e *Exporter) Consume(spans []activity.Span) error {
	for i := range spans {
		e.add(context.Background(), &node{Span: spans[i]})
	}
	return nil
}

// Flush sends the spans consumed since the last Flush as a trace of their own, linked to the one before, so that
// a running job can be watched. open holds the spans that have not ended, the processes' own included. They are
// shown, but are counted only when they are consumed. The result is that of this trace alone.
func (e *Exporter) Flush(ctx context.Context, open []activity.Span) (Result, error) {
	e.live = true
	innermostFirst := func(a, b activity.Span) int { return cmp.Compare(b.ID, a.ID) }
	for _, span := range slices.SortedStableFunc(slices.Values(open), innermostFirst) {
		span.Unfinished, span.End = true, max(span.End, e.window.periodStart)
		e.add(ctx, &node{Span: span, running: true})
	}
	result := e.finishTrace(ctx)
	e.delivery.resume()
	return result, e.delivery.failure(result)
}

// Close implements [activity.Sink]: it sends the trace. It fails if any span was not delivered. A collector that
// does not answer is given up when ctx ends, or after OTEL_EXPORTER_OTLP_TIMEOUT.
func (e *Exporter) Close(ctx context.Context) error {
	e.finishTrace(ctx)
	e.delivery.close(ctx)
	return e.delivery.failure(e.total)
}

// Result is final after Close. It counts the spans of every [Exporter.Flush] too, and names the last trace.
func (e *Exporter) Result() Result { return e.total }

func (e *Exporter) add(ctx context.Context, n *node) {
	if e.draft == nil {
		e.window.anchor(n.Process.Start)
		e.draft = newDraft(e, n.Process)
	}
	e.draft.add(ctx, n)
}

func (e *Exporter) finishTrace(ctx context.Context) Result {
	if e.draft == nil {
		return Result{}
	}
	d := e.draft
	root := d.finish(ctx)
	result := e.delivery.finish(ctx)
	result.Filtered = d.filtered
	if root.IsValid() {
		result.TraceID, e.previous = root.TraceID().String(), root
	}
	if e.ui != "" && result.Sent > 0 {
		result.URL = e.ui + "/trace/" + result.TraceID
	}
	e.total.add(result)
	e.window.periodStart = max(e.window.periodStart, d.end)
	e.draft = nil
	e.period++
	return result
}

// newRenderer settles the identity of the trace in hand. Jaeger merges what shares a trace id, so each other view
// of a run (a period, a window, another budget) has an id of its own.
func (e *Exporter) newRenderer(first *activity.Process) *renderer {
	view := ""
	if o := e.options; e.live || o.MaxSpans != DefaultBudget || o.From != 0 || o.To != 0 {
		view = fmt.Sprint(e.live, e.period, o.MaxSpans, o.From, o.To)
	}
	r := &renderer{identity: newIdentity(first, view), window: &e.window}
	if e.previous.IsValid() {
		r.links = append(r.links, e.previous)
	}
	if e.caller.IsValid() && e.live {
		r.links = append(r.links, e.caller)
	} else if e.caller.IsValid() {
		r.join(e.caller)
	}
	return r
}
