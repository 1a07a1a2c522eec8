.PHONY: install uninstall dist api

PREFIX ?= /usr/local
STRIP ?= strip

# The modules that packages depend on, a line each: path, then folder. Listing them is part of the build, so that
# `sudo make install` needs no Go.
MODULES_OF = $(GO) list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}'
PRODUCTS += build/modules/linked build/modules/sdk

build/modules/linked: $(SOURCES)
	@mkdir -p $(@D)
	@$(MODULES_OF) ./cmd/... >$@ && echo "go $$($(GO) env GOROOT)" >>$@ && sort -u -o $@ $@

build/modules/sdk: $(SOURCES)
	@mkdir -p $(@D)
	@$(MODULES_OF) ./accprof/... >$@ && sort -u -o $@ $@

# Passed in the environment, a path needs no quoting.
install uninstall: export PREFIX := $(PREFIX)
install uninstall: export DESTDIR := $(DESTDIR)
install dist: export STRIP := $(STRIP)

install dist: build
install uninstall dist:
	@sh mk/install.sh $@

# Records additions to the public Go API and C symbols. With FORCE=1 it also records what breaks users.
api:
	$(GO) test -count=1 ./testsuite/api -run Listing -update $(if $(FORCE),-force)
