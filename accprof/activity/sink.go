package activity

import (
	"context"
	"errors"
)

// Sink takes finished spans. Its methods are called one at a time, and never on the program's threads.
//
// Spans come in the order in which they ended, so children come before their parents, and a process's own span
// ([KindProcess]) is its last. The exception is a span marked [Span.Late]. Reading a recording gives one
// process after another.
type Sink interface {
	// Consume must copy what it keeps of the slice, which is reused. What a Span points to may be kept.
	// After an error, only Close is called.
	Consume(spans []Span) error
	// Close is called once, after the last span. It must give up when ctx ends.
	Close(ctx context.Context) error
}

// Tee returns a Sink that passes every span to each of sinks. One that fails gets no more spans, the others go
// on, and Close returns its error.
func Tee(sinks ...Sink) Sink { return &tee{sinks: sinks, failures: make([]error, len(sinks))} }

type tee struct {
	sinks    []Sink
	failures []error
}

func (t *tee) Consume(spans []Span) error {
	for i, sink := range t.sinks {
		if t.failures[i] == nil {
			t.failures[i] = sink.Consume(spans)
		}
	}
	return nil
}

func (t *tee) Close(ctx context.Context) error {
	failures := t.failures
	for _, sink := range t.sinks {
		failures = append(failures, sink.Close(ctx))
	}
	return errors.Join(failures...)
}
