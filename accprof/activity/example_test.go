package activity_test

import (
	"fmt"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/accprof/activity"
)

// The kernel's time on the device comes later than its construct, and is still charged to it.
func Example() {
	var totals activity.Totals
	builder := activity.NewBuilder(&totals)
	timeline := builder.Timeline(&activity.Process{Runtime: "proflib", Exited: true})

	e := accprof.Event{Source: accprof.Source{File: "/src/saxpy.c", Line: 12}, Operation: 1}
	for i, eventType := range []accprof.EventType{
		accprof.ComputeConstructStart, accprof.EnqueueLaunchStart, accprof.EnqueueLaunchEnd, accprof.ComputeConstructEnd,
	} {
		e.Type = eventType
		timeline.Event(activity.Moment{Time: int64(i) * 1000, Thread: 1}, &e)
	}
	timeline.Work(accprof.Work{Operation: 1, Kind: accprof.WorkKernel, Source: accprof.TimeCUPTI, Start: 2500, End: 52500})
	timeline.Finish(60000)
	if err := builder.Flush(); err != nil {
		fmt.Println(err)
	}

	for _, site := range totals.Sites() {
		fmt.Println(site.Site, "host", site.HostTime, "device", site.DeviceTime())
	}
	// Output: parallel saxpy.c:12 host 3µs device 50µs
}
