# The example tools, and the tools that tests load. Tests ask for them by name.

build/examples/lib%.so: $(SOURCES)
	$(GO_BUILD) -buildmode=c-shared -o $@ ./examples/tools/$*
	@rm -f $(@:.so=.h) && touch $@

build/test/lib%.so: $(SOURCES) $(wildcard testsuite/tools/testdata/*/*)
	$(GO_BUILD) -buildmode=c-shared -o $@ ./testsuite/tools/testdata/$*
	@rm -f $(@:.so=.h) && touch $@
