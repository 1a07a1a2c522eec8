package activity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/proflib/proflib/accprof"
)

const (
	// maxHeld bounds the spans that wait behind a launch or copy whose device time has not come.
	maxHeld = 1 << 15
	// maxParked bounds the launches and copies that wait on alone, after those have been let through.
	maxParked = 1 << 16
	maxEarly  = 1 << 12
)

// deviceTimes holds spans back until the device has reported their work, so that they leave whole and in order.
type deviceTimes struct {
	held     []*node // in the order they ended, from heldFrom
	heldFrom int
	parked   map[SpanID]*node
	expected map[uint64]*node
	// early is work that the device reported before the call that queued it had returned.
	early  map[uint64]accprof.Work
	strays int
	packed []*node
}

func newDeviceTimes() deviceTimes {
	return deviceTimes{parked: map[SpanID]*node{}, expected: map[uint64]*node{}, early: map[uint64]accprof.Work{}}
}

func (t *Timeline) expect(n *node, operation uint64) {
	if operation == 0 || !n.Kind.IsDeviceWork() || t.expected[operation] != nil {
		return
	}
	n.operations++
	if work, came := t.early[operation]; came {
		delete(t.early, operation)
		n.addWork(work)
	} else if len(t.expected) < maxHeld+maxParked {
		n.waiting++
		t.expected[operation] = n
	}
}

// Work takes a device's report of a kernel or copy, with times in Unix nanoseconds.
func (t *Timeline) Work(work accprof.Work) {
	if work.End != 0 {
		t.process.TimeSource = work.Source
	}
	if t.process.TimeSource != accprof.TimeUnknown {
		for _, n := range t.packed {
			t.timePacked(n)
			t.resolve(n)
		}
		t.packed = nil
	}
	n := t.expected[work.Operation]
	if n == nil {
		if len(t.early) >= maxEarly {
			t.strays += len(t.early)
			clear(t.early)
		}
		t.early[work.Operation] = work
		return
	}
	delete(t.expected, work.Operation)
	n.addWork(work)
	t.resolve(n)
	t.release()
}

func (n *node) addWork(work accprof.Work) {
	if work.End == 0 || work.End < work.Start {
		return
	}
	on := &n.OnDevice
	if !on.Known() {
		*on = DeviceTime{Source: work.Source, Stream: work.Stream, Start: work.Start, End: work.End}
	}
	on.Start, on.End = min(on.Start, work.Start), max(on.End, work.End)
	on.Busy = min(on.Busy+time.Duration(work.End-work.Start), time.Duration(on.End-on.Start))
}

// queue takes a span that has ended.
func (t *Timeline) queue(n *node) {
	if n.waiting == 0 && t.heldFrom == len(t.held) {
		t.builder.deliver(n)
		return
	}
	t.held = append(t.held, n)
	t.release()
}

func (t *Timeline) release() {
	for ; t.heldFrom < len(t.held); t.heldFrom++ {
		if t.held[t.heldFrom].waiting > 0 && len(t.held)-t.heldFrom <= maxHeld {
			break
		}
		t.deliverOrPark(t.held[t.heldFrom])
	}
	if t.heldFrom == len(t.held) || t.heldFrom >= maxHeld {
		t.held, t.heldFrom = slices.Delete(t.held, 0, t.heldFrom), 0
	}
}

func (t *Timeline) deliverOrPark(n *node) {
	if n.waiting == 0 {
		t.builder.deliver(n)
		return
	}
	n.Late = true
	t.parked[n.ID] = n
}

// timePacked gives a time of 0 to a copy that proflib's runtime packed into a launch's arguments: the device did
// nothing for it alone. Until some work has been timed, it is not known that times are to be had, or from where.
func (t *Timeline) timePacked(n *node) {
	if source := t.process.TimeSource; source != accprof.TimeUnknown {
		n.OnDevice = DeviceTime{Source: source, Start: n.Start, End: n.Start}
	} else if len(t.packed) < maxEarly {
		n.waiting++
		t.packed = append(t.packed, n)
	}
}

// resolve notes that one thing which n waited for has come.
func (t *Timeline) resolve(n *node) {
	if n.waiting--; n.waiting == 0 && n.Late {
		delete(t.parked, n.ID)
		t.builder.deliver(n)
	}
}

// parkWaiting lets every held span through that can go, and returns those that still wait.
func (t *Timeline) parkWaiting() []*node {
	for _, n := range t.held[t.heldFrom:] {
		t.deliverOrPark(n)
	}
	t.held, t.heldFrom = t.held[:0], 0
	return slices.SortedFunc(maps.Values(t.parked), func(a, b *node) int { return cmp.Compare(a.ID, b.ID) })
}

func (t *Timeline) finishDeviceTimes() {
	for _, n := range t.expected {
		n.waiting, n.OnDevice = 0, DeviceTime{} // part of a chunked copy is not its time
	}
	clear(t.expected)
	for _, n := range t.packed {
		n.waiting = 0
	}
	for _, n := range t.parkWaiting() {
		t.builder.deliver(n)
	}
	clear(t.parked)
	if strays := t.strays + len(t.early); strays > 0 && t.process.Complete() && t.process.Skipped == 0 {
		t.process.Notes = append(t.process.Notes, fmt.Sprintf(
			"%d kernels or copies are left out: they were started through CUDA calls that proflib does not follow, such as graphs.", strays))
	}
}
