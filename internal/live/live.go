// Package live sends a trace of a running job every so often, from its recording as that grows.
package live

import (
	"context"
	"errors"
	"time"

	"github.com/proflib/proflib/exporters/otel"
	"github.com/proflib/proflib/internal/replay"
)

// Watch is a job being watched.
type Watch struct {
	exporter *otel.Exporter
	follower *replay.Follower
	// sending ends only at Stop's deadline, so that a trace on its way is not given up for nothing.
	sending       context.Context
	giveUp        context.CancelFunc
	stop, stopped chan struct{}
}

// Start sends a trace of dir each period, and tells sent how each one went.
func Start(dir string, exporter *otel.Exporter, period time.Duration, sent func(otel.Result, error)) *Watch {
	w := &Watch{exporter: exporter, follower: replay.Follow(dir, exporter), stop: make(chan struct{}), stopped: make(chan struct{})}
	w.sending, w.giveUp = context.WithCancel(context.Background())
	go func() {
		defer close(w.stopped)
		for ticks := time.Tick(period); ; {
			select {
			case <-w.stop:
				return
			case <-ticks:
				open, readErr := w.follower.Poll(false)
				if result, err := exporter.Flush(w.sending, open); result.TraceID != "" || readErr != nil {
					sent(result, errors.Join(readErr, err))
				}
			}
		}
	}()
	return w
}

// Stop sends the last trace of a job that has ended, within the limit, and returns the counts of all the traces.
func (w *Watch) Stop(limit time.Duration) (otel.Result, error) {
	defer w.follower.Close()
	defer w.giveUp()
	time.AfterFunc(limit, w.giveUp)
	close(w.stop)
	<-w.stopped
	_, readErr := w.follower.Poll(true)
	err := w.exporter.Close(w.sending)
	return w.exporter.Result(), errors.Join(readErr, err)
}
