package pprof

import (
	"fmt"
	"slices"
	"strings"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/accprof/activity"
)

// run is what the processes' own spans say, summed. It tells the reader what the samples leave out.
type run struct {
	program              string
	start, end           int64
	processes, cutShort  int
	recorded, mostEvents uint64
	lost, lostOther      uint64
	skipped              uint64
	copiesHidden         bool
	sources, notes       []string
	notesLeftOut         int
	ranks                map[int]bool
	jobSize              int
}

// Each process of a large job may have notes of its own.
const maxNotes = 16

func (r *run) add(s *activity.Span) {
	p := s.Process
	if r.processes == 0 {
		r.start, r.end, r.ranks = s.Start, s.End, map[int]bool{}
	}
	r.processes++
	r.start, r.end = min(r.start, s.Start), max(r.end, s.End)
	// The busiest process names the profile, rather than a launcher or a script round it.
	if r.program == "" || p.Recorded > r.mostEvents {
		r.program, r.mostEvents = text(p.Program), p.Recorded
	}
	if !p.Exited {
		r.cutShort++
	}
	if p.Rank >= 0 {
		r.ranks[p.Rank], r.jobSize = true, max(r.jobSize, p.Ranks)
	}
	r.recorded, r.skipped = r.recorded+p.Recorded, r.skipped+p.Skipped
	r.lost, r.lostOther = r.lost+p.Lost, r.lostOther+p.LostOther
	r.copiesHidden = r.copiesHidden || p.CopiesHidden
	if source := p.TimeSource.String(); p.TimeSource != accprof.TimeUnknown && !slices.Contains(r.sources, source) {
		r.sources = append(r.sources, source)
	}
	for _, note := range p.Notes {
		switch note = text(note); {
		case slices.Contains(r.notes, note):
		case len(r.notes) == maxNotes:
			r.notesLeftOut++
		default:
			r.notes = append(r.notes, note)
		}
	}
}

func (r *run) comments(total activity.Cost) (lines []string) {
	say := func(when bool, format string, args ...any) {
		if when {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	work := total.Timed + total.Untimed
	say(r.processes > 1, "The sum of %d processes.", r.processes)
	say(len(r.ranks) < r.jobSize, "Has %d of the job's %d ranks.", len(r.ranks), r.jobSize)
	say(len(r.sources) > 0, "Device times are from %s.", strings.Join(r.sources, " and "))
	say(work == 0, "No kernel or copy was seen on a device, so there is no device_time.")
	say(total.Untimed > 0, "Device time is unknown, not 0, for %d of %d kernels and copies.", total.Untimed, work)
	say(r.copiesHidden, "Copies could not be seen, so upload_bytes and download_bytes are unknown, not 0.")
	say(r.cutShort > 0, "Incomplete: %d of %d processes did not exit normally.", r.cutShort, r.processes)
	say(r.lost > 0, "Incomplete: %d of %d events were lost.", r.lost, r.lost+r.recorded)
	say(r.lostOther > 0, "Incomplete: %d records of device times, driver calls or ranges were lost.", r.lostOther)
	say(r.skipped > 0, "%d events outside the recorded time window are left out.", r.skipped)
	lines = append(lines, r.notes...)
	say(r.notesLeftOut > 0, "%d more notes are left out.", r.notesLeftOut)
	return lines
}
