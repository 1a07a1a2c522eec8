// Count prints how often each event fired.
package main

import (
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/accprof/tool"
)

func init() { tool.Register(newCounter(os.Stderr)) }

func main() {} // never runs, but a library needs one

func newCounter(out io.Writer) tool.Tool {
	var counts [accprof.Error + 1]atomic.Uint64 // callbacks may run on several threads at once
	count := accprof.NewCallback(func(e *accprof.Event) { counts[e.Type].Add(1) })
	return tool.Tool{
		Start: func(registry accprof.Registry) error {
			for _, event := range accprof.EventTypes() {
				registry.Register(event, count)
			}
			return nil
		},
		Exit: func() error {
			for _, event := range accprof.EventTypes() {
				if n := counts[event].Load(); n > 0 {
					fmt.Fprintln(out, event, n)
				}
			}
			return nil
		},
	}
}
