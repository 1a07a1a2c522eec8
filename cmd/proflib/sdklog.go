package main

import (
	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
)

// The OpenTelemetry SDK logs complaints about settings that the exporter accepts, or has refused in better words.
func init() { otel.SetLogger(logr.Discard()) }
