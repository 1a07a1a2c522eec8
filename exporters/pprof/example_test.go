package pprof_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"github.com/google/pprof/profile"

	"github.com/proflib/proflib/accprof/activity"
	"github.com/proflib/proflib/exporters/pprof"
)

// Spans usually come from a recording or, inside a program, from package tool.
func Example() {
	var file bytes.Buffer
	exporter := pprof.New(&file)

	site := &activity.Site{Frame: activity.Frame{Function: "relax", File: "/src/jacobi.c", Line: 7}}
	upload := activity.Span{Kind: activity.KindUpload, Process: &activity.Process{}, Site: site, Name: "grid", Bytes: 4096}
	if err := exporter.Consume([]activity.Span{upload, upload}); err != nil {
		log.Fatal(err)
	}
	if err := exporter.Close(context.Background()); err != nil {
		log.Fatal(err)
	}

	p, err := profile.Parse(&file)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.SampleType[4].Type, p.Sample[0].Value[4])
	for _, location := range p.Sample[0].Location {
		fmt.Println(location.Line[0].Function.Name)
	}
	// Output:
	// upload_bytes 8192
	// upload grid jacobi.c:7
	// parallel jacobi.c:7
	// relax
}
