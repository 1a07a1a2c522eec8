// Slowest prints the longest single executions of a directive, which a sum by line hides.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/proflib/proflib/accprof/activity"
	"github.com/proflib/proflib/accprof/tool"
)

func init() { tool.Register(newSlowest(os.Stderr, 5)) }

func main() {} // never runs, but a library needs one

func newSlowest(out io.Writer, limit int) tool.Tool {
	return tool.Tool{Sink: func() (activity.Sink, error) { return &slowest{out: out, limit: limit}, nil }}
}

// slowest needs no lock: a Sink's methods are called one at a time.
type slowest struct {
	out   io.Writer
	limit int
	kept  []activity.Span // longest first
}

func (s *slowest) Consume(spans []activity.Span) error {
	for _, span := range spans {
		isDirective := span.ID == span.Top && span.Site != nil && !span.Kind.IsContainer()
		if !isDirective {
			continue
		}
		place := len(s.kept)
		for place > 0 && s.kept[place-1].Duration() < span.Duration() {
			place--
		}
		s.kept = slices.Insert(s.kept, place, span)
		s.kept = s.kept[:min(len(s.kept), s.limit)]
	}
	return nil
}

func (s *slowest) Close(context.Context) error {
	for _, span := range s.kept {
		since := time.Duration(span.Start - span.Process.Start)
		if _, err := fmt.Fprintf(s.out, "%v took %v, %v into the run\n", span.Site, span.Duration(), since); err != nil {
			return err
		}
	}
	return nil
}
