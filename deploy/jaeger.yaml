# Jaeger v2 for one user: traces in memory, and every port on loopback.
#
#   OTEL_TRACES_SAMPLER=always_off jaeger --config jaeger.yaml
#
# The variable stops Jaeger from tracing its own queries to port 4317.
# Without a configuration Jaeger opens a dozen ports, and its UI on every interface.

receivers:
  otlp:
    protocols:
      grpc: {endpoint: "127.0.0.1:${env:JAEGER_GRPC_PORT:-4317}"}
      http: {endpoint: "127.0.0.1:${env:JAEGER_HTTP_PORT:-4318}"}

exporters:
  jaeger_storage_exporter: {trace_storage: memory}

extensions:
  jaeger_storage:
    backends:
      memory: {memory: {max_traces: 10000}}
  jaeger_query:
    storage: {traces: memory}
    http: {endpoint: "127.0.0.1:${env:JAEGER_QUERY_PORT:-16686}"}
    grpc: {endpoint: "127.0.0.1:${env:JAEGER_QUERY_GRPC_PORT:-16685}"}

service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    # With no batch processor, a trace can be read as soon as its export returns.
    traces: {receivers: [otlp], exporters: [jaeger_storage_exporter]}
  telemetry:
    logs: {level: warn}
    metrics: {level: none}
