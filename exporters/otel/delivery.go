package otel

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"syscall"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"
)

const (
	// fullBatch items come to about half a megabyte, well below the usual limit of 4 MiB a message.
	fullBatch = 512
	// pauseAfterTimeout is how long batches are dropped untried once one has timed out. Without it a dead
	// collector would cost a timeout for every batch.
	pauseAfterTimeout = time.Minute
)

// destination is a collector or a file.
type destination struct {
	client otlptrace.Client
	// timeout limits one batch, retries included; 0 is no limit.
	timeout time.Duration
	// explain makes an error of the client fit for the user.
	explain func(err error, timedOut bool) error
}

// delivery sends items in batches and accounts for each. The SDK's batch processor would drop spans in silence.
type delivery struct {
	destination
	exporter    *otlptrace.Exporter
	batch       []item
	batchSize   int
	pausedUntil time.Time
	result      Result
	cause       error // of the latest loss
}

func newDelivery(to destination) (*delivery, error) {
	exporter, err := otlptrace.New(context.Background(), to.client)
	if err != nil {
		return nil, fmt.Errorf("setting up OTLP: %w", err)
	}
	return &delivery{destination: to, exporter: exporter, batchSize: fullBatch}, nil
}

func (d *delivery) add(ctx context.Context, next item) {
	if d.batch = append(d.batch, next); len(d.batch) >= d.batchSize {
		d.sendBatch(ctx)
	}
}

// finish sends the last batch of a trace, and returns the trace's counts.
func (d *delivery) finish(ctx context.Context) Result {
	d.sendBatch(ctx)
	result := d.result
	d.result = Result{}
	return result
}

// resume gives a collector that timed out another chance.
func (d *delivery) resume() { d.pausedUntil = time.Time{} }

func (d *delivery) close(ctx context.Context) {
	// Every span is accounted for by now, so a failure to hang up loses nothing.
	_ = d.exporter.Shutdown(ctx)
}

func (d *delivery) failure(r Result) error {
	if r.Undelivered == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d spans not delivered: %w", r.Undelivered, r.Spans(), d.cause)
}

func (d *delivery) sendBatch(ctx context.Context) {
	if len(d.batch) > 0 {
		d.send(ctx, d.batch)
		d.batch = d.batch[:0]
	}
}

func (d *delivery) send(ctx context.Context, items []item) {
	var spans []sdktrace.ReadOnlySpan
	var batch Result
	for _, it := range items {
		for _, span := range it.spans {
			spans = append(spans, span.Snapshot())
		}
		batch.Exported += it.exported
		batch.Folded += it.folded
	}
	batch.Sent = uint64(len(spans))
	if time.Now().Before(d.pausedUntil) {
		d.result.Undelivered += batch.Spans()
		return
	}
	timedOut, err := d.export(ctx, spans)
	rejected, inPart := rejectedSpans(err)
	switch {
	case err == nil || inPart && rejected == 0:
		d.result.add(batch)
		return
	case inPart && rejected < batch.Sent:
		d.result.add(batch.without(rejected))
	case !timedOut && tooLarge(err) && len(items) > 1:
		half := (len(items) + 1) / 2
		d.batchSize = min(d.batchSize, half)
		for len(items) > 0 {
			size := min(d.batchSize, len(items))
			d.send(ctx, items[:size])
			items = items[size:]
		}
		return
	default:
		d.result.Undelivered += batch.Spans()
	}
	if timedOut {
		d.pausedUntil = time.Now().Add(pauseAfterTimeout)
	}
	d.cause = d.explain(err, timedOut)
}

// export leaves retries and throttling to the SDK's client, which goes on until the context ends.
func (d *delivery) export(ctx context.Context, spans []sdktrace.ReadOnlySpan) (timedOut bool, err error) {
	if d.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, d.timeout)
		defer cancel()
	}
	err = d.exporter.ExportSpans(ctx, spans)
	return err != nil && ctx.Err() != nil, err
}

// without counts rows that a collector rejected. It does not say which, so each is taken to be one span.
func (r Result) without(rejected uint64) Result {
	exported := min(rejected, r.Exported)
	folded := min(rejected-exported, r.Folded)
	return Result{Sent: r.Sent - rejected, Exported: r.Exported - exported, Folded: r.Folded - folded, Undelivered: exported + folded}
}

// The SDK's clients keep the types of these errors to themselves.
var (
	partialSuccess = regexp.MustCompile(`(?s)^traces export: OTLP partial success: .*\((\d+) spans rejected\)$`)
	// The Collector answers 400 with this text, and proxies answer 413.
	bodyTooLarge = regexp.MustCompile(`: 413 |request body too large`)
)

func rejectedSpans(err error) (count uint64, inPart bool) {
	if err == nil {
		return 0, false
	}
	match := partialSuccess.FindStringSubmatch(err.Error())
	if match == nil {
		return 0, false
	}
	count, err = strconv.ParseUint(match[1], 10, 64)
	return count, err == nil
}

// tooLarge includes a server that hangs up during the request, as some do at their limit. The SDK gives up on that.
func tooLarge(err error) bool {
	return grpcstatus.Code(err) == codes.ResourceExhausted || bodyTooLarge.MatchString(err.Error()) ||
		errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, net.ErrClosed)
}
