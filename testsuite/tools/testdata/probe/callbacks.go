package main

import (
	"encoding/json"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/accprof/tool"
)

const (
	start = accprof.ComputeConstructStart
	end   = accprof.ComputeConstructEnd
)

var callbackTools = map[string]func() tool.Tool{
	"count": func() tool.Tool {
		return counting("count", func(_ accprof.Registry, _ *accprof.Callback, n uint64) {
			garbage.Store(&[32]float64{1 / float64(n%2)}) // allocates, and divides by zero
		})
	},
	"unregister": func() tool.Tool {
		return counting("unregister", func(registry accprof.Registry, self *accprof.Callback, n uint64) {
			if n == 2 {
				registry.Unregister(start, self)
				registry.Register(end, accprof.NewCallback(func(*accprof.Event) { say("late end") }))
			}
		})
	},
	"all-off": func() tool.Tool {
		return counting("all-off", func(registry accprof.Registry, _ *accprof.Callback, n uint64) { registry.ToggleAll(n < 2) })
	},
	"thread-off": func() tool.Tool {
		return counting("thread-off", func(registry accprof.Registry, _ *accprof.Callback, n uint64) { registry.ToggleThread(n < 2) })
	},
	"interrupted": func() tool.Tool {
		return counting("interrupted", func(_ accprof.Registry, _ *accprof.Callback, n uint64) {
			if n == 2 {
				signalThisThread()
				runtime.GC() // never ends in a child that the handler has forked
			}
		})
	},
	"signalling": func() tool.Tool {
		return counting("signalling", func(_ accprof.Registry, _ *accprof.Callback, n uint64) {
			if n > 100 {
				signalThisThread()
			}
		})
	},
	"allocations": allocations,
	"empty": func() tool.Tool {
		return tool.Tool{Start: on(func(accprof.Registry, *accprof.Callback, *accprof.Event) {}, accprof.EventTypes()...)}
	},
	"first":  func() tool.Tool { return marking("first", 100) },
	"second": func() tool.Tool { return marking("second", 200) },
	"dump": func() tool.Tool {
		return tool.Tool{
			Start: on(func(_ accprof.Registry, _ *accprof.Callback, e *accprof.Event) {
				text, _ := json.Marshal(e)
				say("%s", text)
			}, accprof.EventTypes()...),
		}
	},
	"lookup": func() tool.Tool {
		return tool.Tool{Start: func(registry accprof.Registry) error {
			say("lookup %t %t", registry.Lookup("known") != 0, registry.Lookup("other") != 0)
			return nil
		}}
	},
	"churn": churn,
}

var garbage atomic.Pointer[[32]float64]

func signalThisThread() { _ = syscall.Tgkill(syscall.Getpid(), syscall.Gettid(), syscall.SIGUSR2) }

func counting(name string, each func(accprof.Registry, *accprof.Callback, uint64)) tool.Tool {
	var count atomic.Uint64
	return tool.Tool{
		Start: on(func(registry accprof.Registry, self *accprof.Callback, _ *accprof.Event) {
			each(registry, self, count.Add(1))
		}, start),
		Exit: func() error {
			say("%s %d", name, count.Load())
			return nil
		},
	}
}

// marking shows the order of calls, and what comes back in ToolInfo.
func marking(name string, mark uintptr) tool.Tool {
	return tool.Tool{Start: on(func(_ accprof.Registry, _ *accprof.Callback, e *accprof.Event) {
		say("%s %v %d", name, e.Type, e.ToolInfo)
		mark++
		e.ToolInfo = mark
	}, start, end)}
}

// allocations gives the heap allocations per thousand events, once the first have filled the caches.
func allocations() tool.Tool {
	const warm, measured = 1000, 100_000
	var events int
	var before, after runtime.MemStats
	return tool.Tool{Start: on(func(accprof.Registry, *accprof.Callback, *accprof.Event) {
		switch events++; events {
		case warm:
			runtime.ReadMemStats(&before)
		case warm + measured:
			runtime.ReadMemStats(&after)
			say("allocations %d", (after.Mallocs-before.Mallocs)*1000/measured)
		}
	}, accprof.EventTypes()...)}
}

// churn collects garbage beside a loop that only a signal can preempt. Without that signal, the first collection
// stops this runtime for good.
func churn() tool.Tool {
	var stop atomic.Bool
	return tool.Tool{
		Start: func(accprof.Registry) error {
			go func() {
				for !stop.Load() {
				}
			}()
			go func() {
				for range time.Tick(5 * time.Millisecond) {
					runtime.GC()
				}
			}()
			return nil
		},
		Exit: func() error {
			runtime.GC()
			stop.Store(true)
			say("churned")
			return nil
		},
	}
}
