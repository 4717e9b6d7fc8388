# make install, dist, deb and demo. An installed tree can be moved: its parts find each other.

.PHONY: install uninstall dist deb demo
PACKAGES += groff-base
# Otherwise tests that run at once would each write them.
TEST_NEEDS += $(BUILD)/wick.pc $(BUILD)/wick.1
INSTALL_ROOT = $(DESTDIR)$(PREFIX)

# source:destination
INSTALLED := $(WICK):bin/wick $(LIBWICK):lib/libwick.so include/wick.h:include/wick.h \
             $(BUILD)/wick.pc:lib/pkgconfig/wick.pc $(BUILD)/wick.1:share/man/man1/wick.1 \
             tools/packaging/wick.bash:share/bash-completion/completions/wick \
             tools/packaging/wick.zsh:share/zsh/site-functions/_wick \
             LICENSE:share/doc/wick/copyright
source_of = $(word 1,$(subst :, ,$1))
destination_of = $(INSTALL_ROOT)/$(word 2,$(subst :, ,$1))

# The loader finds libwick.so in the system's folders only through its cache.
REFRESH_LOADER = $(if $(DESTDIR)$(filter-out /usr /usr/local,$(PREFIX:/=))$(SUDO),,/sbin/ldconfig)

# Both are removed first, since `sudo make install` may have left them to root.
$(BUILD)/wick.pc: tools/packaging/wick.pc.in Makefile
	@mkdir -p $(@D) && rm -f $@
	sed 's/@VERSION@/$(VERSION)/' $< >$@

$(BUILD)/wick.1: tools/packaging/build-manual.sh $(WICK) tools/packaging/wick.1.in
	@rm -f $@
	$^ >$@

install: $(foreach pair,$(INSTALLED),$(call source_of,$(pair)))
	$(foreach pair,$(INSTALLED),install -Dm$(if $(filter $(WICK):%,$(pair)),755,644) \
	    $(call source_of,$(pair)) '$(call destination_of,$(pair))' &&) true
	$(REFRESH_LOADER)

uninstall:
	rm -f $(foreach pair,$(INSTALLED),'$(call destination_of,$(pair))')
	$(REFRESH_LOADER)

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=wick-$(VERSION)/ -o $(BUILD)/wick-$(VERSION).tar.gz HEAD

deb: all
	rm -rf $(BUILD)/deb
	$(MAKE) install DESTDIR=$(BUILD)/deb/debian/wick PREFIX=/usr
	tools/packaging/build-deb.sh $(VERSION) $(BUILD)/deb $(abspath $(BUILD))

demo:
	$(MAKE) $(JOBS) all
	$(CC) -O2 -g -o $(BUILD)/word_count examples/word_count.c
	$(WICK) record -o wick.html -- $(BUILD)/word_count
	@echo "Open $(CURDIR)/wick.html in a browser."
