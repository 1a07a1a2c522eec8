package perfetto_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"time"

	"github.com/proflib/proflib/accprof/activity"
	"github.com/proflib/proflib/exporters/perfetto"
)

// Spans usually come from a recording or, inside a program, from package tool.
func Example() {
	exporter := perfetto.New(io.Discard, perfetto.Options{From: time.Second})

	process := &activity.Process{Program: "jacobi", PID: 7, Rank: -1}
	err := exporter.Consume([]activity.Span{
		{ID: 2, Parent: 1, Kind: activity.KindRange, Name: "set up", Process: process, Thread: 7, Start: 0, End: 5e8},
		{ID: 3, Parent: 1, Kind: activity.KindRange, Name: "solve", Process: process, Thread: 7, Start: 5e8, End: 3e9},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := exporter.Close(context.Background()); err != nil {
		log.Fatal(err)
	}
	fmt.Println("outside the window:", exporter.Filtered())
	// Output: outside the window: 1
}
