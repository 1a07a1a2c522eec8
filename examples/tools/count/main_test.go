package main

import (
	"strings"
	"testing"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/accprof/accproftest"
)

func TestCountsEachEvent(t *testing.T) {
	var out strings.Builder
	compute := accproftest.Pair(accprof.Event{Type: accprof.ComputeConstructStart})
	alloc := accproftest.Event(accprof.Event{Type: accprof.Alloc})
	if err := accproftest.Run(newCounter(&out), alloc, compute, compute); err != nil {
		t.Fatal(err)
	}
	if want := "alloc 1\ncompute_construct_start 2\ncompute_construct_end 2\n"; out.String() != want {
		t.Errorf("got:\n%swant:\n%s", &out, want)
	}
}
