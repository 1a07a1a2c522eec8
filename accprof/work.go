package accprof

// The specification has no event for work that the device has finished. The types here carry it, from
// CUPTI or from a runtime's lookup extension.

// Work is one kernel or copy as the device ran it.
type Work struct {
	// Operation is the number that the work was given when it was queued.
	Operation uint64
	Kind      WorkKind
	Source    TimeSource
	Device    Device
	Stream    uint32
	// Start and End are nanoseconds on the host's clock: CLOCK_MONOTONIC when they come from a runtime,
	// Unix time when they are read from a recording. Both are 0 if the work could not be timed.
	Start, End int64
	Bytes      uint64
}

// WorkKind says what a device did.
type WorkKind uint32

// The kinds of work.
const (
	WorkKernel WorkKind = iota + 1
	WorkUpload
	WorkDownload
	WorkDeviceCopy
	// WorkLoad is the host's time spent starting a driver, or compiling and loading device code. It has
	// no Operation, and is reported at once, on the thread that did it.
	WorkLoad
)

// TimeSource says how a device time was measured.
type TimeSource uint32

// The sources of device time.
const (
	TimeUnknown TimeSource = iota
	TimeCUPTI
	TimeCUDAEvents
	TimeEmulation
)

// String is the name that reports and span attributes use.
func (s TimeSource) String() string {
	return nameOf([]string{"unknown", "cupti", "cuda_events", "emulation"}, int(s), "source ")
}
