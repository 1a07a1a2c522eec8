package accproftest_test

import (
	"fmt"
	"time"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/accprof/accproftest"
	"github.com/proflib/proflib/accprof/activity"
	"github.com/proflib/proflib/accprof/tool"
)

func ExampleRun() {
	printKernel := accprof.NewCallback(func(e *accprof.Event) { fmt.Println("launching", e.Launch.Kernel) })
	subject := tool.Tool{Start: func(registry accprof.Registry) error {
		registry.Register(accprof.EnqueueLaunchStart, printKernel)
		return nil
	}}

	err := accproftest.Run(subject,
		accproftest.Pair(accprof.Event{Type: accprof.ComputeConstructStart},
			accproftest.Pair(accprof.Event{Type: accprof.EnqueueLaunchStart, Launch: accprof.Launch{Kernel: "relax"}})))
	fmt.Println(err)
	// Output:
	// launching relax
	// <nil>
}

func ExampleWork() {
	var totals activity.Totals
	subject := tool.Tool{Sink: func() (activity.Sink, error) { return &totals, nil }}

	sweep := accproftest.Pair(accprof.Event{Type: accprof.ComputeConstructStart, Source: accprof.Source{File: "heat.c", Line: 7}},
		accproftest.Elapse(5*time.Microsecond),
		accproftest.Work(accprof.Event{Type: accprof.EnqueueLaunchStart}, 2*time.Millisecond))
	if err := accproftest.Run(subject, sweep, sweep); err != nil {
		fmt.Println(err)
	}
	for _, site := range totals.Sites() {
		fmt.Println(site.Site, site.Calls, site.HostTime, site.KernelTime)
	}
	// Output: parallel heat.c:7 2 10µs 4ms
}
