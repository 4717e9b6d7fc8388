# `wick diff`, `wick compare`, the CI action and the examples of the C API.

WORKER_SOURCES += $(wildcard src/compare/*.c src/compare/harness/*.c)
# The harnesses that Debian has, and what the action uses.
PACKAGES += libbenchmark-dev golang-go python3-pytest-benchmark ruby-benchmark-ips cargo \
            librust-criterion-dev curl jq
LINT_TARGETS += lint-action

.PHONY: lint-action bench-verdict bench-labels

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
SCENARIOS ?= program identical function case
bench-verdict: all
	@$(PYTHON) tools/bench/verdict.py $(WICK) --trials $(TRIALS) --scenarios $(SCENARIOS)

bench-labels: all
	@mkdir -p $(BUILD)/bench
	@$(CC) -O2 -Iinclude -o $(BUILD)/bench/label_cost tools/bench/programs/label_cost.c \
	    -L$(dir $(LIBWICK)) -lwick -Wl,-rpath,$(abspath $(dir $(LIBWICK)))
	@cd $(BUILD)/bench && ./label_cost
