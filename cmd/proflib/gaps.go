package main

import (
	"context"

	"github.com/proflib/proflib/accprof/activity"
	"github.com/proflib/proflib/internal/text"
)

// warnOfGaps tells what a recording lacks, for the commands whose output has no place for that.
func warnOfGaps(processes []*activity.Process) {
	var lost, recorded uint64
	var unfinished int
	runs, told := map[string]bool{}, map[string]bool{}
	for _, p := range processes {
		lost, recorded, runs[p.RunID] = lost+p.Lost, recorded+p.Recorded, true
		if !p.Exited {
			unfinished++
		}
		for _, note := range p.Notes {
			if !told[note] {
				told[note] = true
				warn("%s", note)
			}
		}
	}
	if lost > 0 {
		warn("the recording is incomplete: %d of %d events were lost", lost, lost+recorded)
	}
	if unfinished > 0 {
		warn("the recording is incomplete: %s had no normal exit", text.Count(unfinished, "process"))
	}
	if len(runs) > 1 {
		warn("the folder holds %d runs; give each run a folder of its own", len(runs))
	}
}

// processList is a Sink that keeps the processes.
type processList []*activity.Process

func (l *processList) Consume(spans []activity.Span) error {
	for i := range spans {
		if spans[i].Kind == activity.KindProcess {
			*l = append(*l, spans[i].Process)
		}
	}
	return nil
}

func (*processList) Close(context.Context) error { return nil }
