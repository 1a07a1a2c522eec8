package main

import (
	"strings"
	"testing"
	"time"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/accprof/accproftest"
)

func TestKeepsTheLongest(t *testing.T) {
	compute := func(line int, takes time.Duration) accproftest.Step {
		start := accprof.Event{Type: accprof.ComputeConstructStart, Source: accprof.Source{File: "heat.c", Line: line}}
		return accproftest.Pair(start, accproftest.Pair(accprof.Event{Type: accprof.EnqueueLaunchStart}, accproftest.Elapse(takes)))
	}
	var out strings.Builder
	err := accproftest.Run(newSlowest(&out, 2), compute(7, time.Second), compute(9, 3*time.Second), compute(7, 2*time.Second))
	if err != nil {
		t.Fatal(err)
	}
	want := "parallel heat.c:9 took 3s, 1s into the run\nparallel heat.c:7 took 2s, 4s into the run\n"
	if out.String() != want {
		t.Errorf("got:\n%swant:\n%s", &out, want)
	}
}
