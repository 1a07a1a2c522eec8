package otel

import (
	"strings"
	"testing"
)

// New touches no network, so no address here is ever dialled.
func FuzzSettings(f *testing.F) {
	names := []string{
		"OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_PROTOCOL", "OTEL_EXPORTER_OTLP_HEADERS",
		"OTEL_EXPORTER_OTLP_TIMEOUT", "OTEL_EXPORTER_OTLP_COMPRESSION", "OTEL_EXPORTER_OTLP_INSECURE", "OTEL_RESOURCE_ATTRIBUTES",
		"TRACEPARENT", "PROFLIB_JAEGER_UI",
	}
	for name := range names {
		for _, value := range []string{"", " GRPC ", "127.0.0.1:1", "[::1", "http://", "a=b,,c=%zz,=", "-1", "9223372036854775807", "\xff\n", "00-0-0-0"} {
			f.Add(uint8(name), value)
		}
	}
	f.Fuzz(func(t *testing.T, name uint8, value string) {
		t.Setenv(names[0], "127.0.0.1:1")
		t.Setenv(names[int(name)%len(names)], strings.ReplaceAll(value, "\x00", ""))
		exporter, err := New(Options{})
		if (exporter == nil) == (err == nil) || err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("want an exporter or one line of error, got %v and %q", exporter, err)
		}
	})
}
