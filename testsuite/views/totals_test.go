package views_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/proflib/proflib/internal/perfettotest"
	"github.com/proflib/proflib/internal/testenv"
)

// totals are sums by source line and by the report's name for them, as in "jacobi.c:7 calls". None is 0.
type totals map[string]int64

func (sums totals) add(file string, line int64, quantity string, value int64) {
	if file != "" && value != 0 {
		sums[fmt.Sprintf("%s:%d %s", filepath.Base(file), line, quantity)] += value
	}
}

var quantities = []string{"device_ns", "host_ns", "calls", "launches", "upload_bytes", "download_bytes"}

func reportTotals(t *testing.T, dir string) totals {
	var report struct{ Sites []map[string]json.RawMessage }
	must(t, json.Unmarshal([]byte(testenv.MustRun(t, nil, testenv.Proflib(t), "report", "--json", dir).Stdout), &report))
	sums := totals{}
	for _, site := range report.Sites {
		var file string
		var line int64
		must(t, json.Unmarshal(site["file"], &file))
		must(t, json.Unmarshal(site["line"], &line))
		for _, quantity := range quantities {
			var value int64
			must(t, json.Unmarshal(site[quantity], &value))
			sums.add(file, line, quantity, value)
		}
	}
	return sums
}

func pprofTotals(t *testing.T, file string) totals {
	p, err := profile.ParseData(read(t, file))
	must(t, err)
	sums, directive := totals{}, regexp.MustCompile(`^\w+ (\S+):(\d+)$`)
	for _, sample := range p.Sample {
		// Start-up has no directive, and so no frame that is named after a line.
		var place []string
		for _, location := range sample.Location {
			if match := directive.FindStringSubmatch(location.Line[0].Function.Name); match != nil {
				place = match
			}
		}
		for i, quantity := range quantities {
			if place != nil && sample.Value[i] != 0 {
				sums[place[1]+":"+place[2]+" "+quantity] += sample.Value[i]
			}
		}
	}
	return sums
}

func perfettoTotals(t *testing.T, file string) totals {
	sums := totals{}
	for _, s := range perfettotest.Read(t, read(t, file)).Slices {
		add := func(quantity string, value uint64) {
			sums.add(s.Source.File, int64(s.Source.Line), quantity, int64(value))
		}
		add("device_ns", s.Numbers["device_ns"])
		add("host_ns", s.Numbers["host_ns"])
		add("calls", s.Numbers["call"])
		switch s.Category {
		case "launch":
			add("launches", 1)
		case "upload", "download":
			if s.Numbers["internal"] == 0 {
				add(s.Category+"_bytes", s.Numbers["bytes"])
			}
		}
	}
	return sums
}

func traceTotals(t *testing.T, file string) (sums totals, spans int) {
	sums = totals{}
	for line := range bytes.Lines(read(t, file)) {
		traces, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(line)
		must(t, err)
		spans += traces.SpanCount()
		for _, resource := range traces.ResourceSpans().All() {
			for _, scope := range resource.ScopeSpans().All() {
				for _, span := range scope.Spans().All() {
					attributes := span.Attributes().AsRaw()
					file, _ := attributes["code.file.path"].(string)
					line, _ := attributes["code.line.number"].(int64)
					for _, quantity := range quantities {
						value, _ := attributes["proflib."+quantity].(int64)
						sums.add(file, line, quantity, value)
					}
				}
			}
		}
	}
	return sums, spans
}

func TestEveryOutputHasTheSameTotals(t *testing.T) {
	for name, recording := range map[string]func(*testing.T) string{
		"libgomp":  func(t *testing.T) string { return record(t, "--", jacobi(t), "16", "200", "1") },
		"emulated": func(t *testing.T) string { return recordEmulated(t, jacobi(t), "16", "200", "0") },
		"two processes": func(t *testing.T) string {
			return recordEmulated(t, "sh", "-c", strings.ReplaceAll("'@' 16 100 0 && '@' 16 100 1", "@", jacobi(t)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			check(t, "calls", 200, agreedTotals(t, recording(t))["jacobi.c:7 calls"])
		})
	}
	for _, name := range []string{"h100-jacobi", "h100-jacobi-resident", "h100-jacobi-no-cupti", "h100-pipeline", "h100-routines"} {
		t.Run(name, func(t *testing.T) {
			if len(agreedTotals(t, fixture(t, name))) == 0 {
				t.Error("the report has no sites")
			}
		})
	}
}

func agreedTotals(t *testing.T, dir string) totals {
	const budget = 50
	want := reportTotals(t, dir)
	check(t, "pprof", want, pprofTotals(t, export(t, dir, "pprof")))
	check(t, "Perfetto", want, perfettoTotals(t, export(t, dir, "perfetto")))
	folded, spans := traceTotals(t, export(t, dir, "otlp-json", "--max-spans", fmt.Sprint(budget)))
	check(t, "the folded trace", want, folded)
	if spans > budget {
		t.Errorf("the trace has %d spans, so it was not folded", spans)
	}
	return want
}
