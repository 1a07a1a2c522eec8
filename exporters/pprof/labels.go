package pprof

import (
	"math"

	"github.com/proflib/proflib/accprof"
)

// A program may start threads, or number queues, for as long as it runs. In each rank the first maxDistinct of
// either keep their numbers, and the rest share the label "other".
const (
	maxDistinct = 64
	other       = math.MinInt64
)

// labels are those of a sample, as a profile holds them. Samples share them.
type labels struct {
	words   map[string][]string
	numbers map[string][]int64
	units   map[string][]string
}

// setNumber makes a numeric label, because pprof's -tagfocus=rank=3 matches no other kind.
func (l *labels) setNumber(key string, value int64) {
	if value == other {
		l.words[key] = []string{"other"}
		return
	}
	// A 0 without a unit would not be read back.
	l.numbers[key], l.units[key] = []int64{value}, []string{key}
}

// labeler holds the labels given so far, by rank. Processes outside a job share rank -1.
type labeler map[int]*rankLabels

type rankLabels struct {
	threads, queues admitted
	byKey           map[labelKey]*labels
}

type labelKey struct {
	device        accprof.Device
	queue, thread int64
}

func (l labeler) of(from origin) *labels {
	rank := from.process.Rank
	given := l[rank]
	if given == nil {
		given = &rankLabels{admitted{}, admitted{}, map[labelKey]*labels{}}
		l[rank] = given
	}
	key := labelKey{from.device, int64(from.queue), given.threads.admit(int64(from.thread))}
	if from.queue >= 0 {
		key.queue = given.queues.admit(key.queue)
	}
	if known := given.byKey[key]; known != nil {
		return known
	}
	made := &labels{map[string][]string{"device": {key.device.String()}}, map[string][]int64{}, map[string][]string{}}
	made.setNumber("thread", key.thread)
	if from.queue >= 0 {
		made.setNumber("queue", key.queue)
	} else {
		made.words["queue"] = []string{from.queue.String()}
	}
	if rank >= 0 {
		made.setNumber("rank", int64(rank))
	}
	given.byKey[key] = made
	return made
}

type admitted map[int64]bool

func (a admitted) admit(value int64) int64 {
	if !a[value] && len(a) == maxDistinct {
		return other
	}
	a[value] = true
	return value
}
