# `make test` and `make fuzz`. Parts add to TEST_TARGETS, and to TEST_NEEDS what pytest uses.

PACKAGES += check python3-pytest python3-pytest-timeout python3-pytest-xdist clang libclang-rt-dev

UNIT_TESTS := $(patsubst test/unit/%.c,$(BUILD)/test/%,$(wildcard test/unit/*_test.c))
PYTEST = WICK_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m pytest -q -p no:benchmark

.PHONY: test test-unit test-e2e test-clone test-needs fuzz
.SECONDARY:

test:
	$(call progress,Building wick and its tests)
	$(MAKE) $(JOBS) test-needs $(UNIT_TESTS)
	$(MAKE) -j1 test-unit $(TEST_TARGETS) test-e2e

test-needs: all $(CHECKED_WICK) $(BUILD)/checked/lib $(TEST_NEEDS)

# Where that executable looks for the library.
$(BUILD)/checked/lib:
	@mkdir -p $(@D)
	@ln -sfn ../lib $@

$(BUILD)/test/%_test: $(BUILD)/checked/test/unit/%_test.o $(BUILD)/checked/test/unit/main.o \
                      $(BUILD)/checked/worker.a
	@mkdir -p $(@D)
	$(call progress,  link    $@)
	$(CC) $(SANITIZE) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(WORKER_LINK) \
	    $(shell pkg-config --libs check)

test-unit: $(UNIT_TESTS)
	$(call progress,Unit tests)
	@set -e; for suite in $^; do $$suite; done

# Many tests mostly sleep, so one worker more than there are cores keeps those busy.
test-e2e: test-needs
	$(call progress,End-to-end tests: first on every core; then those that need a quiet machine)
	$(PYTEST) -n $$(($$(nproc) + 1)) -m 'not serial and not rebuilds'
	$(PYTEST) -m serial

test-clone: test-needs
	$(PYTEST) -m rebuilds

# Each test/fuzz/NAME_fuzz.c is a libFuzzer target, seeded from test/fuzz/NAME/ if that exists.
FUZZ_SECONDS ?= 60
FUZZ_LENGTH ?= -max_total_time=$(FUZZ_SECONDS)
FUZZERS := $(patsubst test/fuzz/%_fuzz.c,%,$(wildcard test/fuzz/*_fuzz.c))
FUZZ_FLAGS := $(SANITIZE) -fsanitize=fuzzer-no-link

$(BUILD)/fuzz/%: override CC := clang
$(eval $(call worker_variant,$(BUILD)/fuzz,$(BUILD)/fuzz/bin/wick,$$(FUZZ_FLAGS)))

$(BUILD)/fuzz/%_fuzz: $(BUILD)/fuzz/test/fuzz/%_fuzz.o $(BUILD)/fuzz/worker.a
	$(CC) $(SANITIZE) -fsanitize=fuzzer -o $@ $(filter %.o,$^) $(filter %.a,$^) $(WORKER_LINK)

fuzz: $(FUZZERS:%=fuzz-%)

fuzz-%: $(BUILD)/fuzz/%_fuzz
	@mkdir -p $(BUILD)/fuzz/corpus/$*
	$< $(FUZZ_LENGTH) -timeout=10 -verbosity=0 -artifact_prefix=$(BUILD)/fuzz/ \
	    $(BUILD)/fuzz/corpus/$* $(wildcard test/fuzz/$*)
