package report

import (
	"time"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/accprof/activity"
)

// maxThreads bounds the calls that are kept in case they go on.
const maxThreads = 1024

type callTime struct{ host, device time.Duration }

func (t *callTime) add(other callTime) {
	t.host += other.host
	t.device += other.device
}

// callTimer sums the spans of each call, for its line's median and p99.
type callTimer struct {
	// current sums the children of the span currentID, which arrive before it does. others has those of other
	// threads' spans, and of data regions.
	current   callTime
	currentID activity.SpanID
	others    map[activity.SpanID]callTime
	// latest is each thread's last call. More outermost spans may belong to it, such as a wait's further queues.
	latest map[int]*call
}

type call struct {
	line *Line
	callTime
}

func newCallTimer() callTimer {
	return callTimer{others: map[activity.SpanID]callTime{}, latest: map[int]*call{}}
}

func (c *callTimer) observe(s *activity.Span, line *Line) {
	if s.Top != c.currentID {
		c.switchTo(s.Top)
	}
	c.current.device += s.OnDevice.Busy
	if s.Top != s.ID {
		c.current.host -= s.Hashing // it lies within the outermost span, and is no time of the call's
		return
	}
	whole := c.current
	if !s.Kind.IsContainer() {
		whole.host += s.Duration() // a sum of its children's would lack those that come late
	}
	c.current, c.currentID = callTime{}, 0
	switch latest := c.latest[s.Thread]; {
	case s.Call && latest != nil:
		latest.count()
		*latest = call{line, whole}
	case s.Call:
		if len(c.latest) >= maxThreads {
			c.flush()
		}
		c.latest[s.Thread] = &call{line, whole}
	case isRegionEdge(s):
		whole.add(c.others[s.Parent])
		c.others[s.Parent] = whole
	case latest != nil && latest.line == line:
		latest.add(whole)
	}
}

func isRegionEdge(s *activity.Span) bool {
	construct := s.Site.Construct
	return (s.Kind == activity.KindEnterData || s.Kind == activity.KindExitData) &&
		(construct == accprof.ConstructData || construct == accprof.ConstructHostData || construct.IsCompute())
}

func (c *callTimer) switchTo(id activity.SpanID) {
	if c.currentID != 0 {
		c.others[c.currentID] = c.current
	}
	c.currentID, c.current = id, callTime{}
	if begun, found := c.others[id]; found {
		c.current = begun
		delete(c.others, id)
	}
}

func (c *callTimer) flush() {
	for _, latest := range c.latest {
		latest.count()
	}
	clear(c.latest)
}

func (c *call) count() {
	c.line.hostCalls.add(c.host)
	if c.device > 0 {
		c.line.deviceCalls.add(c.device)
	}
}
