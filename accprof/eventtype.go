package accprof

import "strconv"

// EventType is acc_event_t. The numbers are the specification's, and the same for every vendor.
type EventType int32

// The events of OpenACC 3.3. The enqueue events surround the queueing of work, not its run on the device.
const (
	None EventType = iota // only an argument to toggles
	DeviceInitStart
	DeviceInitEnd
	DeviceShutdownStart
	DeviceShutdownEnd
	RuntimeShutdown
	Create
	Delete
	Alloc
	Free
	EnterDataStart
	EnterDataEnd
	ExitDataStart
	ExitDataEnd
	UpdateStart
	UpdateEnd
	ComputeConstructStart
	ComputeConstructEnd
	EnqueueLaunchStart
	EnqueueLaunchEnd
	EnqueueUploadStart
	EnqueueUploadEnd
	EnqueueDownloadStart
	EnqueueDownloadEnd
	WaitStart
	WaitEnd
	Error EventType = 100
)

// Error takes the slot after WaitEnd, so that tables and bit masks stay small.
const (
	errorSlot = int(WaitEnd) + 1
	slotCount = errorSlot + 1
)

var eventNames = [slotCount]string{
	"none", "device_init_start", "device_init_end", "device_shutdown_start", "device_shutdown_end",
	"runtime_shutdown", "create", "delete", "alloc", "free", "enter_data_start", "enter_data_end",
	"exit_data_start", "exit_data_end", "update_start", "update_end", "compute_construct_start",
	"compute_construct_end", "enqueue_launch_start", "enqueue_launch_end", "enqueue_upload_start",
	"enqueue_upload_end", "enqueue_download_start", "enqueue_download_end", "wait_start", "wait_end", "error",
}

// EventTypes lists every event that can fire, in the specification's order.
func EventTypes() []EventType {
	types := make([]EventType, 0, slotCount-1)
	for t := DeviceInitStart; t <= WaitEnd; t++ {
		types = append(types, t)
	}
	return append(types, Error)
}

// slot is 0 for None and for numbers that are no event.
func (t EventType) slot() int {
	switch {
	case uint32(t) <= uint32(WaitEnd):
		return int(t)
	case t == Error:
		return errorSlot
	}
	return 0
}

// String is the specification's name without "acc_ev_".
func (t EventType) String() string {
	if t != None && t.slot() == 0 {
		return "event " + strconv.Itoa(int(t))
	}
	return eventNames[t.slot()]
}

// The sets of event types, a bit each.
const (
	starts = 1<<DeviceInitStart | 1<<DeviceShutdownStart | 1<<EnterDataStart | 1<<ExitDataStart | 1<<UpdateStart |
		1<<ComputeConstructStart | 1<<EnqueueLaunchStart | 1<<EnqueueUploadStart | 1<<EnqueueDownloadStart | 1<<WaitStart
	withData = 1<<Create | 1<<Delete | 1<<Alloc | 1<<Free |
		1<<EnqueueUploadStart | 1<<EnqueueUploadEnd | 1<<EnqueueDownloadStart | 1<<EnqueueDownloadEnd
)

func (t EventType) in(set uint32) bool { return set>>uint32(t)&1 != 0 }

// IsStart reports whether t opens a pair. The event that closes the pair is t+1.
func (t EventType) IsStart() bool { return t.in(starts) }

// IsEnd reports whether t closes a pair.
func (t EventType) IsEnd() bool { return t.in(starts << 1) }

// HasData reports whether events of this type fill [Event.Data].
func (t EventType) HasData() bool { return t.in(withData) }

// HasLaunch reports whether events of this type fill [Event.Launch].
func (t EventType) HasLaunch() bool { return t == EnqueueLaunchStart || t == EnqueueLaunchEnd }
