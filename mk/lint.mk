# `make lint` and `make format`. Parts add to LINT_TARGETS.

PACKAGES += clang-format clang-tidy shellcheck flake8 mypy

sources = $(shell find $(wildcard include src tools test examples .ci) -type f -name '$1')
FORMATTED := $(call sources,*.[ch]) $(call sources,*.cc)
# Another CPU's code needs that CPU's headers; the cross-build checks it.
OTHER_ARCH := $(wildcard $(patsubst %,src/ptrace/%/*.c,$(filter-out $(ARCH),x86_64 aarch64)))
TIDIED := $(filter-out $(OTHER_ARCH),$(call sources,*.c))

.PHONY: lint lint-format lint-c lint-python lint-shell format

lint: lint-format lint-c lint-python lint-shell $(LINT_TARGETS)

lint-format:
	@clang-format --dry-run --Werror $(FORMATTED)

lint-c: $(TIDIED:%.c=$(BUILD)/tidy/%.ok)

$(BUILD)/tidy/%.ok: %.c .clang-tidy | $(GENERATED)
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(WORKER_FLAGS) $(TIDY_FLAGS) -Wno-unknown-attributes \
	    >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

lint-python:
	$(PYTHON) -m flake8 $(call sources,*.py)
	$(if $(wildcard tools/bench/*.py),$(PYTHON) -m mypy tools/bench tools/suites examples/guide)

lint-shell:
	shellcheck .ci/run $(call sources,*.sh) $(call sources,*.bash)

format:
	@clang-format -i $(FORMATTED)
