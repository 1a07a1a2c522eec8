package otel

import (
	"context"
	"errors"
	"fmt"
	"io"

	"go.opentelemetry.io/collector/pdata/ptrace"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

func fileDestination(w io.Writer) destination {
	return destination{
		client:  &jsonLines{writer: w},
		explain: func(err error, _ bool) error { return fmt.Errorf("writing the trace: %w", errors.Unwrap(err)) },
	}
}

// jsonLines is an OTLP client that writes each batch as a line.
type jsonLines struct {
	writer io.Writer
	// failure is kept because nothing can follow a line that was cut short.
	failure error
}

func (*jsonLines) Start(context.Context) error { return nil }
func (*jsonLines) Stop(context.Context) error  { return nil }

func (j *jsonLines) UploadTraces(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	if err := errors.Join(j.failure, ctx.Err()); err != nil {
		return err
	}
	// OTLP's JSON is not protobuf's (ids are hexadecimal), so it takes the Collector's encoder.
	wire, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: spans})
	if err != nil {
		return err
	}
	traces, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(wire)
	if err != nil {
		return err
	}
	line, err := new(ptrace.JSONMarshaler).MarshalTraces(traces)
	if err != nil {
		return err
	}
	_, j.failure = j.writer.Write(append(line, '\n'))
	return j.failure
}
