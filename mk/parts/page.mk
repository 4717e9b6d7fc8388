# The flame graph page. Building it takes sed and od; only linting and testing it take Node.js.

GENERATED += $(BUILD)/generated/page_start.inc $(BUILD)/generated/page_end.inc

PAGE := src/export/page
PAGE_MODULES := $(sort $(wildcard $(PAGE)/*/*.js)) $(addprefix $(PAGE)/,memo.js scene.js main.js)
PAGE_STYLES := $(patsubst %,$(PAGE)/style/%.css, \
                   theme base controls header graph tables cases help small_screens)
PAGE_BYTES := od -An -v -tu1 | sed 's/[0-9][0-9]*/&,/g'

# The modules become one script, so their top-level names must differ. Imports, comment lines and
# indentation are dropped.
$(BUILD)/generated/page.js: $(PAGE_MODULES)
	@mkdir -p $(@D)
	@sed -e '/^import .*;$$/d' -e '/^import /,/;$$/d' -e 's/^export //' -e 's/^ *//' \
	    -e '\|^/\*\*$$|,\|^\*/$$|d' -e '\|^/\*\*.*\*/$$|d' -e '\|^//|d' -e '/^$$/d' $^ >$@

$(BUILD)/generated/page.css: $(PAGE_STYLES)
	@mkdir -p $(@D)
	@sed -e 's/^ *//' -e '\|^/\*.*\*/$$|d' -e '/^$$/d' $^ >$@

$(BUILD)/generated/page.html: $(PAGE)/page.html $(addprefix $(BUILD)/generated/,page.css page.js)
	@sed -e '/^<style>$$/r $(word 2,$^)' -e '/^<script type="module">$$/r $(word 3,$^)' $< >$@

$(BUILD)/generated/page_start.inc: $(BUILD)/generated/page.html
	@sed '/^<!-- data -->$$/,$$d' $< | $(PAGE_BYTES) >$@

$(BUILD)/generated/page_end.inc: $(BUILD)/generated/page.html
	@sed '1,/^<!-- data -->$$/d' $< | $(PAGE_BYTES) >$@

# Debian's npm conflicts with other builds of Node.js, and Ubuntu's chromium is a snap, so what
# the machine has is kept.
PACKAGES += $(if $(shell command -v npm),,nodejs npm) fonts-dejavu-core \
            $(if $(CHROMIUM)$(shell command -v chromium || command -v google-chrome),,chromium) \
            $(if $(FIREFOX)$(shell command -v firefox || command -v firefox-esr),,firefox-esr)
NODE_MODULES := node_modules/.package-lock.json
PAGE_SCRIPTS := eslint.config.js $(PAGE) test/browser test/programs/harnesses/node/*.js $(wildcard tools/bench/*.js)
LINT_TARGETS += lint-page
TEST_NEEDS += $(BUILD)/test/make_page $(NODE_MODULES)
TEST_TARGETS += test-page

.PHONY: lint-page format-page test-page test-firefox bench-page

$(NODE_MODULES): package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund --loglevel=error

lint-page: $(NODE_MODULES)
	@node_modules/.bin/prettier --check --log-level=warn $(PAGE_SCRIPTS) '!**/*.html'
	@node_modules/.bin/eslint $(PAGE_SCRIPTS)
	@node_modules/.bin/tsc

format: format-page
format-page: $(NODE_MODULES)
	@node_modules/.bin/prettier --write --log-level=warn $(PAGE_SCRIPTS) '!**/*.html'

$(BUILD)/test/make_page: $(BUILD)/checked/test/browser/make_page.o $(BUILD)/checked/worker.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) -o $@ $^ $(WORKER_LINK)

test-firefox: export WICK_BROWSER = firefox
test-page test-firefox: $(WICK) $(BUILD)/test/make_page $(NODE_MODULES)
	WICK_BUILD=$(abspath $(BUILD)) node --test --test-reporter=spec test/browser/page.test.js

bench-page: $(WICK) $(NODE_MODULES)
	@cd tools/bench && $(PYTHON) -B -c \
	    'import convert, sys; sys.stdout.writelines(convert.collapsed_lines(100000))' | \
	    node page.js $(abspath $(WICK))
