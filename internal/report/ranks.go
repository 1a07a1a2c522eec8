package report

import (
	"time"

	"github.com/proflib/proflib/internal/findings"
)

// spread is a line's total across the ranks. One that never ran the line counts as 0.
type spread struct {
	Least       time.Duration `json:"least_ns"`
	Median      time.Duration `json:"median_ns"`
	Most        time.Duration `json:"most_ns"`
	SlowestRank int           `json:"slowest_rank"`
}

// spreadOf returns nil unless there are several ranks.
func (r *Report) spreadOf(line *Line) *spread {
	if len(r.ranks) < 2 {
		return nil
	}
	times, slowest := make([]time.Duration, len(r.ranks)), 0
	for i, rank := range r.ranks {
		if times[i] = rank.Lines[line.Site]; times[i] > times[slowest] {
			slowest = i
		}
	}
	median := findings.Median(times)
	return &spread{times[0], median, times[len(times)-1], r.ranks[slowest].Number}
}
