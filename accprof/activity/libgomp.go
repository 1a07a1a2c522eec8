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
	// The latest wait, and the streams that its directive has waited for.
	waitStack     *Stack
	waitID        SpanID
	waitedStreams []uint64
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
		n.Bytes, n.Internal = max(n.Bytes, freed.bytes), freed.internal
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

// continuesWait reports whether n is one more queue of the wait before it: libgomp waits for each in turn.
func (th *thread) continuesWait(n *node, stream uint64) bool {
	continues := n.Stack == th.waitStack && n.ID == th.waitID+1 && !slices.Contains(th.waitedStreams, stream)
	if !continues || len(th.waitedStreams) >= maxDepth {
		th.waitedStreams = th.waitedStreams[:0]
	}
	th.waitStack, th.waitID, th.waitedStreams = n.Stack, n.ID, append(th.waitedStreams, stream)
	return continues
}
