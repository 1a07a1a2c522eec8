package activity

import (
	"slices"

	"github.com/proflib/proflib/accprof"
)

// libgompState holds what it takes to fill the gaps in libgomp's events.
type libgompState struct {
	usedDevice, sawDriver bool
	lastDevice            accprof.Device
	streams               map[uint64]streamOwner
	// allocations gives a free its size, which libgomp leaves out.
	allocations map[uintptr]allocation
}

type streamOwner struct {
	device accprof.Device
	queue  accprof.Async
}

type allocation struct {
	bytes    uint64
	internal bool
}

type libgompThread struct {
	// heldAlloc waits for the next event, which shows whether it is an argument block.
	heldAlloc *node
	// The latest outermost span, and the steps that its directive or call has taken.
	callSite  *Site
	callEnd   SpanID
	callSteps []step
}

type step struct {
	kind   Kind
	stream uint64
}

func newLibgompState() libgompState {
	return libgompState{
		lastDevice:  accprof.Device{Type: accprof.DeviceNvidia},
		streams:     map[uint64]streamOwner{},
		allocations: map[uintptr]allocation{},
	}
}

func (t *Timeline) correctLibgomp(th *thread, n *node) {
	if n.Kind >= KindLaunch && n.Kind != KindError {
		t.usedDevice, t.lastDevice = true, n.Device
	}
	if n.Call && (n.Kind == KindAlloc || n.Kind == KindFree) {
		n.Call = !th.continuesCall(n, 0)
	}
	// The only uploads that libgomp reports are those of its argument blocks.
	if n.Kind == KindUpload {
		n.Internal = true
		if held := th.heldAlloc; held != nil && held.DevicePtr == n.DevicePtr && held.Bytes == n.Bytes {
			held.Internal = true
		}
	}
	t.releaseAlloc(th)
	if n.Kind == KindFree {
		freed := t.allocations[n.DevicePtr]
		delete(t.allocations, n.DevicePtr)
		n.Bytes, n.Internal = freed.bytes, freed.internal
	}
}

func (t *Timeline) releaseAlloc(th *thread) {
	if n := th.heldAlloc; n != nil {
		th.heldAlloc = nil
		// Deferred frees raise no event, but their addresses are used again, which keeps this table small.
		t.allocations[n.DevicePtr] = allocation{n.Bytes, n.Internal}
		t.queue(n)
	}
}

// continuesCall reports whether the outermost span n is a further step of the call before it: libgomp has no event
// round acc_copyin's allocation and copy, or round the queues of a wait. A step that repeats begins a new call.
func (th *thread) continuesCall(n *node, stream uint64) bool {
	taken := step{n.Kind, stream}
	continues := n.Site == th.callSite && n.ID == th.callEnd+1 && !slices.Contains(th.callSteps, taken)
	if !continues || len(th.callSteps) >= maxDepth {
		th.callSteps = th.callSteps[:0]
	}
	th.callSite, th.callEnd, th.callSteps = n.Site, n.ID, append(th.callSteps, taken)
	return continues
}
