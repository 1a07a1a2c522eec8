PRODUCTS += build/lib/libproflib_otel.so

# Jaeger is for tests. It stays out of go.mod, and out of build/ because it takes about 12 CPU-minutes to build.
JAEGER_VERSION := v1.75.0
JAEGER_HOME := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/proflib/jaeger-$(JAEGER_VERSION)
JAEGER_PACKAGE := github.com/jaegertracing/jaeger/cmd/jaeger

.PHONY: jaeger jaeger-binary

jaeger-binary:
	@[ -x "$(JAEGER_HOME)/jaeger" ] || { \
		echo "building Jaeger $(JAEGER_VERSION) in $(JAEGER_HOME)" && \
		mkdir -p "$(JAEGER_HOME)/src" && cd "$(JAEGER_HOME)/src" && export GOWORK=off && \
		{ [ -f go.mod ] || $(GO) mod init scratch/jaeger; } && \
		$(GO) get -tool $(JAEGER_PACKAGE)@$(JAEGER_VERSION) && \
		$(GO) build -o ../jaeger.partial $(JAEGER_PACKAGE) && mv ../jaeger.partial ../jaeger; }

jaeger: jaeger-binary
	@echo "Jaeger takes OTLP on 127.0.0.1:$${JAEGER_HTTP_PORT:-4318}, and its API is on 127.0.0.1:$${JAEGER_QUERY_PORT:-16686}. Ctrl-C stops it."
	@OTEL_TRACES_SAMPLER=always_off "$(JAEGER_HOME)/jaeger" --config deploy/jaeger.yaml
