package tool_test

import (
	"fmt"
	"log"
	"time"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/accprof/accproftest"
	"github.com/proflib/proflib/accprof/activity"
	"github.com/proflib/proflib/accprof/tool"
)

// A callback may change the lists, on every runtime. This one takes the first large upload and then leaves.
func ExampleTool_callbacks() {
	firstLarge := tool.Tool{Start: func(registry accprof.Registry) error {
		var watch *accprof.Callback
		watch = accprof.NewCallback(func(e *accprof.Event) {
			if e.Data.Bytes >= 1<<20 {
				fmt.Println(e.Data.Variable, e.Data.Bytes)
				registry.Unregister(accprof.EnqueueUploadStart, watch)
			}
		})
		registry.Register(accprof.EnqueueUploadStart, watch)
		return nil
	}}

	// A library would pass it to tool.Register in an init function.
	upload := func(variable string, bytes uint64) accproftest.Step {
		return accproftest.Pair(accprof.Event{Type: accprof.EnqueueUploadStart, Data: accprof.Data{Variable: variable, Bytes: bytes}})
	}
	if err := accproftest.Run(firstLarge, upload("n", 4), upload("grid", 1<<24), upload("next", 1<<24)); err != nil {
		log.Fatal(err)
	}
	// Output: grid 16777216
}

func ExampleTool_sink() {
	var totals activity.Totals
	bySite := tool.Tool{
		Sink: func() (activity.Sink, error) { return &totals, nil },
		Exit: func() error {
			for _, site := range totals.Sites() {
				fmt.Println(site.Site, site.HostTime)
			}
			return nil
		},
	}

	update := accprof.Event{Type: accprof.UpdateStart, Construct: accprof.ConstructUpdate, Source: accprof.Source{File: "heat.c", Line: 31}}
	if err := accproftest.Run(bySite, accproftest.Pair(update, accproftest.Elapse(time.Millisecond))); err != nil {
		log.Fatal(err)
	}
	// Output: update heat.c:31 1ms
}
