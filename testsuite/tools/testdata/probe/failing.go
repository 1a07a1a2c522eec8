package main

import (
	"errors"
	"time"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/accprof/activity"
	"github.com/proflib/proflib/accprof/tool"
)

// failingTools has a tool named HOW-in-PLACE for each way to fail and each place to do it.
var failingTools = func() map[string]func() tool.Tool {
	tools := map[string]func() tool.Tool{}
	for how, fail := range map[string]func() error{
		"panic": explode,
		"nil":   dereference,
		"error": func() error { return errors.New("no luck") },
		"stall": func() error { select {} },
	} {
		for _, place := range []string{"start", "callback", "sink", "consume", "close", "exit"} {
			tools[how+"-in-"+place] = func() tool.Tool { return failing(place, fail) }
		}
	}
	tools["stall-in-init"] = func() tool.Tool {
		time.Sleep(time.Hour)
		return tool.Tool{}
	}
	return tools
}()

func explode() error { panic("no luck") }

var nowhere *error

func dereference() error { return *nowhere }

func failing(place string, fail func() error) tool.Tool {
	at := func(here string) error {
		if here != place {
			return nil
		}
		say("failing")
		return fail()
	}
	register := on(func(accprof.Registry, *accprof.Callback, *accprof.Event) { _ = at("callback") }, start)
	failer := tool.Tool{
		Start: func(registry accprof.Registry) error { return errors.Join(register(registry), at("start")) },
		Sink: func() (activity.Sink, error) {
			return funcSink{
				consume: func([]activity.Span) error { return at("consume") },
				close:   func() error { return at("close") },
			}, at("sink")
		},
		Exit: func() error {
			say("exit of the failing tool")
			return at("exit")
		},
	}
	if place == "callback" || place == "exit" {
		failer.Sink = nil
	}
	return failer
}
