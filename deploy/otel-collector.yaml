# An OpenTelemetry Collector between the nodes of a cluster and Jaeger. It answers the nodes at once, so that no
# job waits for Jaeger, and holds their traces while Jaeger is slow or restarts.
#
#   COLLECTOR_HOST=10.0.0.5 JAEGER_ENDPOINT=jaeger.example.org:4317 otelcol --config otel-collector.yaml
#
# COLLECTOR_HOST is this machine's address on the cluster's network. The receivers ask for no credentials, so keep
# them off other networks. JAEGER_ENDPOINT is Jaeger's OTLP gRPC port. Add JAEGER_INSECURE=true if that
# has no TLS.

receivers:
  otlp:
    protocols:
      grpc: {endpoint: "${env:COLLECTOR_HOST:-127.0.0.1}:${env:COLLECTOR_GRPC_PORT:-4317}"}
      http: {endpoint: "${env:COLLECTOR_HOST:-127.0.0.1}:${env:COLLECTOR_HTTP_PORT:-4318}"}

processors:
  # Over the limit, senders are told to retry. They count what they could not deliver.
  memory_limiter: {check_interval: 1s, limit_mib: 2048, spike_limit_mib: 512}

exporters:
  otlp/jaeger:
    endpoint: ${env:JAEGER_ENDPOINT}
    tls:
      insecure: ${env:JAEGER_INSECURE:-false}
    # There is no batch processor: proflib's requests are batches already, within Jaeger's 4 MiB a message, and
    # without one a full queue pushes back on the sender instead of dropping spans that were acknowledged.
    sending_queue: {num_consumers: 4, queue_size: 2000}
    retry_on_failure: {initial_interval: 1s, max_interval: 30s, max_elapsed_time: 30m}

service:
  pipelines:
    traces: {receivers: [otlp], processors: [memory_limiter], exporters: [otlp/jaeger]}
  telemetry:
    metrics: {level: none}
