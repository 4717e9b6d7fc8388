# The flame graph page. Building it takes sed and od; only linting and testing it take Node.js.

WORKER_SOURCES := $(sort $(WORKER_SOURCES) $(wildcard src/export/html*.c src/import/html*.c))
WORKER_LDLIBS += -lresolv
GENERATED += $(BUILD)/generated/page_start.inc $(BUILD)/generated/page_end.inc

PAGE := src/export/page
PAGE_MODULES := $(filter-out $(PAGE)/main.js,$(sort $(wildcard $(PAGE)/*.js))) $(PAGE)/main.js
PAGE_BYTES := od -An -v -tu1 | sed 's/[0-9][0-9]*/&,/g'

# The modules become one script, so their top-level names must differ.
$(BUILD)/generated/page.js: $(PAGE_MODULES)
	@mkdir -p $(@D)
	@sed -e '/^import .*;$$/d' -e '/^import /,/;$$/d' -e 's/^export //' $^ >$@

$(BUILD)/generated/page.html: $(PAGE)/page.html $(PAGE)/page.css $(BUILD)/generated/page.js
	@sed -e '/^<style>$$/r $(word 2,$^)' -e '/^<script type="module">$$/r $(word 3,$^)' $< >$@

$(BUILD)/generated/page_start.inc: $(BUILD)/generated/page.html
	@sed '/^<!-- data -->$$/,$$d' $< | $(PAGE_BYTES) >$@

$(BUILD)/generated/page_end.inc: $(BUILD)/generated/page.html
	@sed '1,/^<!-- data -->$$/d' $< | $(PAGE_BYTES) >$@
