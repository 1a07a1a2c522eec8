package otel_test

import (
	"context"
	"fmt"
	"io"
	"log"

	"github.com/proflib/proflib/accprof/activity"
	"github.com/proflib/proflib/exporters/otel"
)

// A thousand executions of one directive go into a trace of ten spans. In real use the spans come from a
// recording or from package tool, and Options.Endpoint sends the trace to a collector.
func Example() {
	exporter, err := otel.New(otel.Options{Writer: io.Discard, MaxSpans: 10})
	if err != nil {
		log.Fatal(err)
	}
	process := &activity.Process{RunID: "example", Program: "heat", Rank: -1, Ranks: -1, Exited: true}
	site := &activity.Site{Frame: activity.Frame{File: "heat.c", Line: 7}}
	var spans []activity.Span
	for id := activity.SpanID(2); id < 1002; id++ {
		spans = append(spans, activity.Span{
			ID: id, Top: id, Parent: activity.ProcessSpanID, Kind: activity.KindCompute, Call: true, Process: process, Site: site,
		})
	}
	spans = append(spans, activity.Span{ID: activity.ProcessSpanID, Top: activity.ProcessSpanID, Process: process})
	if err := exporter.Consume(spans); err != nil {
		log.Fatal(err)
	}
	if err := exporter.Close(context.Background()); err != nil {
		log.Fatal(err)
	}
	result := exporter.Result()
	fmt.Println(result.Sent, "sent:", result.Exported, "exported and a summary of", result.Folded)
	// Output: 10 sent: 9 exported and a summary of 992
}
