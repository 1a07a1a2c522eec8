// Probe is many small tools in one library, since each link takes seconds. PROBE lists those to register. They
// write lines that begin with "probe: " to standard error.
package main

import (
	"fmt"
	"maps"
	"os"
	"strings"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/accprof/tool"
)

func init() {
	tools := map[string]func() tool.Tool{}
	for _, group := range []map[string]func() tool.Tool{callbackTools, sinkTools, failingTools} {
		maps.Copy(tools, group)
	}
	for _, name := range strings.Fields(os.Getenv("PROBE")) {
		chosen := tools[name]()
		chosen.Name = name
		tool.Register(chosen)
	}
}

func main() {}

func say(format string, args ...any) { fmt.Fprintf(os.Stderr, "probe: "+format+"\n", args...) }

type handler func(accprof.Registry, *accprof.Callback, *accprof.Event)

// on makes a Start that registers one callback.
func on(handle handler, events ...accprof.EventType) func(accprof.Registry) error {
	return func(registry accprof.Registry) error {
		var callback *accprof.Callback
		callback = accprof.NewCallback(func(e *accprof.Event) { handle(registry, callback, e) })
		for _, event := range events {
			registry.Register(event, callback)
		}
		return nil
	}
}
