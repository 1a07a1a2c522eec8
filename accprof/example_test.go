package accprof_test

import (
	"fmt"

	"github.com/proflib/proflib/accprof"
)

// A runtime fires events at a Dispatcher; a tool sees it as a Registry.
func Example() {
	thread := new(accprof.Dispatcher).NewThread()

	var registry accprof.Registry = thread
	registry.Register(accprof.EnqueueUploadStart, accprof.NewCallback(func(e *accprof.Event) {
		fmt.Println(e.Type, e.Data.Variable, e.Data.Bytes)
	}))

	upload := accprof.Event{Type: accprof.EnqueueUploadStart, Data: accprof.Data{Variable: "grid", Bytes: 4096}}
	thread.Fire(&upload)
	registry.ToggleAll(false)
	thread.Fire(&upload)
	// Output: enqueue_upload_start grid 4096
}
