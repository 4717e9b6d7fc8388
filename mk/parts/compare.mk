# `wick diff`, `wick compare`, the CI action and the examples of the C API.

WORKER_SOURCES += $(wildcard src/compare/*.c src/compare/harness/*.c src/compare/harness/*/*.c)
# The harnesses that Debian has, and what the action uses.
PACKAGES += libbenchmark-dev golang-go python3-pytest-benchmark ruby-benchmark-ips cargo \
            librust-criterion-dev catch2 curl jq
LINT_TARGETS += lint-action

.PHONY: lint-action test-harnesses bench-verdict bench-control bench-harnesses bench-labels

# The JavaScript cases are copied to where their imports are found.
NODE_CASES := $(BUILD)/node-cases
NODE_CASE_SOURCES := $(wildcard test/programs/harnesses/node/*.js)
HARNESS_NEEDS := $(NODE_CASES)/node_modules/.package-lock.json \
                 $(NODE_CASE_SOURCES:test/programs/harnesses/node/%=$(NODE_CASES)/%)
TEST_NEEDS += $(HARNESS_NEEDS)

$(NODE_CASES)/node_modules/.package-lock.json: $(wildcard test/programs/harnesses/node/*.json)
	@mkdir -p $(NODE_CASES)
	cp $^ $(NODE_CASES)
	cd $(NODE_CASES) && npm ci --silent --ignore-scripts --no-audit --no-fund

$(NODE_CASES)/%.js: test/programs/harnesses/node/%.js
	@mkdir -p $(@D)
	@cp $< $@

# These harnesses are slow to build or to run, so they are not part of `make test`. Debian has no
# pyperf: PYPERF_PYTHON names a Python that does.
test-harnesses: all $(HARNESS_NEEDS)
	$(PYTEST) test/e2e/check_slow_harnesses.py

# Debian has no actionlint. Without it or micromamba, only CI insists on linting the action.
ACTIONLINT := $(or $(shell command -v actionlint), \
                   $(if $(shell command -v micromamba),$(BUILD)/actionlint/bin/actionlint))

$(BUILD)/actionlint/bin/actionlint:
	@mkdir -p $(BUILD)
	micromamba create -y -q -p $(abspath $(BUILD))/actionlint -c conda-forge actionlint

lint-action: $(ACTIONLINT)
ifneq ($(ACTIONLINT),)
	@sed -f tools/action/as_workflow.sed tools/action/action.yml | $(ACTIONLINT) -
else
	@echo "The action was not linted: install actionlint or micromamba." >&2; [ "$$CI" != true ]
endif

TRIALS ?= 20
SCENARIOS ?= program identical function function20 case
bench-verdict: all
	@$(PYTHON) tools/bench/verdict.py $(WICK) --trials $(TRIALS) --scenarios $(SCENARIOS)

bench-control: all
	@$(PYTHON) tools/bench/control.py $(WICK) --trials $(TRIALS)

bench-harnesses: all $(HARNESS_NEEDS)
	@$(PYTHON) tools/bench/harnesses.py $(WICK) $(NODE_CASES) --trials $(TRIALS) \
	    $(if $(HARNESSES),--harnesses $(HARNESSES))

bench-labels: all
	@mkdir -p $(BUILD)/bench
	@$(CC) -O2 -Iinclude -o $(BUILD)/bench/label_cost tools/bench/programs/label_cost.c \
	    -L$(dir $(LIBWICK)) -lwick -Wl,-rpath,$(abspath $(dir $(LIBWICK)))
	@cd $(BUILD)/bench && ./label_cost
