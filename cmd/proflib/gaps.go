package main

import (
	"context"

	"github.com/proflib/proflib/accprof/activity"
	"github.com/proflib/proflib/internal/text"
)

// maxNotes is how many of the processes' notes are printed: in a large job each may have its own.
const maxNotes = 16

// warnOfGaps tells what a recording lacks, for the commands whose output has no place for that.
func warnOfGaps(processes []*activity.Process) {
	var lost, recorded, skipped uint64
	var unfinished, jobSize int
	runs, ranks, notes := map[string]bool{}, map[int]bool{}, map[string]bool{}
	for _, p := range processes {
		lost, recorded, skipped, runs[p.RunID] = lost+p.Lost, recorded+p.Recorded, skipped+p.Skipped, true
		if !p.Exited {
			unfinished++
		}
		if p.Rank >= 0 {
			ranks[p.Rank], jobSize = true, max(jobSize, p.Ranks)
		}
		for _, note := range p.Notes {
			if !notes[note] && len(notes) < maxNotes {
				warn("%s", note)
			}
			notes[note] = true
		}
	}
	if len(notes) > maxNotes {
		warn("%s left out; `proflib report --json` has them all", text.Count(len(notes)-maxNotes, "more note"))
	}
	if skipped > 0 {
		warn("only a time window was recorded: %d of %d events lie outside it", skipped, skipped+lost+recorded)
	} else if recorded+lost == 0 {
		warn("the recording has no events; `proflib report` says why")
	}
	if lost > 0 {
		warn("the recording is incomplete: %d of %d events were lost", lost, lost+recorded)
	}
	if unfinished > 0 {
		warn("the recording is incomplete: %s had no normal exit", text.Count(unfinished, "process"))
	}
	if len(ranks) < jobSize {
		warn("the recording has only %d of the job's %d ranks; `proflib report` names the others", len(ranks), jobSize)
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
