// Package watch is a tool at both levels. It counts launches by where they come from, and prints that at exit.
package watch

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/proflib/proflib/accprof"
	"github.com/proflib/proflib/accprof/activity"
	"github.com/proflib/proflib/accprof/tool"
)

type watcher struct {
	mu     sync.Mutex
	counts map[string]int
}

func init() {
	w := &watcher{counts: map[string]int{}}
	tool.Register(tool.Tool{Start: w.start, Sink: func() (activity.Sink, error) { return w, nil }, Exit: w.print})
}

func (w *watcher) count(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.counts[fmt.Sprintf(format, args...)]++
}

func (w *watcher) start(registry accprof.Registry) error {
	registry.Register(accprof.EnqueueLaunchStart, accprof.NewCallback(func(e *accprof.Event) {
		w.count("callback %s:%d", filepath.Base(e.Source.File), e.Source.Line)
	}))
	return nil
}

func (w *watcher) Consume(spans []activity.Span) error {
	for _, span := range spans {
		if span.Kind == activity.KindLaunch && span.Range != nil && span.OnDevice.Known() {
			w.count("span %s:%d in %s on thread %d", filepath.Base(span.Site.File), span.Site.Line, span.Range.Name, span.Thread)
		}
	}
	return nil
}

func (*watcher) Close(context.Context) error { return nil }

func (w *watcher) print() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(w.counts)) {
		fmt.Printf("%s: %d\n", key, w.counts[key])
	}
	return nil
}
