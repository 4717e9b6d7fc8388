# `make bench`, or `make bench-pause` and so on for one table. Parts add their own bench-* targets.

# The peers that Debian has.
PACKAGES += google-perftools

NATIVE_BENCHES := pause accuracy defaults worker outside fixed_costs scaling internals
BENCH_PROGRAMS := $(addprefix $(BUILD)/bench/,pause split heap static_load load flood load.so empty_handler.so \
                                              word_index reap peak_memory.so timed_walk.so)
BENCH_HEADERS := $(wildcard tools/bench/programs/*.h test/programs/native/*.h src/wire/*.h)
BENCH_BUILD = gcc $(BASE_FLAGS) -O2 -g -pthread $(EXTRA) -o $@ $(filter %.c %.o,$^)
# So that they keep compiling.
TEST_NEEDS += $(BENCH_PROGRAMS)

.PHONY: bench bench-jobs bench-memory $(NATIVE_BENCHES:%=bench-%)

bench: all $(BENCH_PROGRAMS)
	@$(PYTHON) -B tools/bench/native.py $(BUILD)
	@$(MAKE) -s -j1 bench-jobs bench-labels bench-convert bench-page bench-ruby bench-jvm bench-scripts \
	    bench-tasks bench-memory

$(NATIVE_BENCHES:%=bench-%): bench-%: all $(BENCH_PROGRAMS)
	@$(PYTHON) -B tools/bench/native.py $(BUILD) $*

bench-jobs: all $(BENCH_PROGRAMS) $(BUILD)/native/under_seccomp
	@set -e; for table in defaults equal-rates other-ways; do \
	    $(PYTHON) -B tools/bench/jobs.py $(BUILD) --table $$table; done

bench-memory: all $(BENCH_PROGRAMS)
	@$(PYTHON) -B tools/bench/memory.py $(BUILD) $(JDK) $(or $(TESTED_PYTHON),$(PYTHON)) $(NODE)

$(BUILD)/bench/heap: test/programs/native/heap.c
	@mkdir -p $(@D)
	$(BENCH_BUILD)

$(BUILD)/bench/%: tools/bench/programs/%.c $(BENCH_HEADERS)
	@mkdir -p $(@D)
	$(BENCH_BUILD)

$(BUILD)/bench/%.so: tools/bench/programs/%.c $(BENCH_HEADERS)
	@mkdir -p $(@D)
	$(BENCH_BUILD) -shared -fPIC -Wl,-Bsymbolic

$(BUILD)/bench/static_load: EXTRA = -static
$(BUILD)/bench/flood: src/host/signal/ring_writer.c
$(BUILD)/bench/timed_walk.so: $(BARE_UNWINDER)
# "wick-load-000000"
$(BUILD)/bench/load.so: EXTRA = -Wl,--build-id=0x7769636b2d6c6f61642d303030303030
