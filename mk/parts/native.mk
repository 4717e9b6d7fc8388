# Tests of the library's own parts, and of recordings of real programs.

PACKAGES += sqlite3 zstd nginx-light wrk python3 redis-server redis-tools gdb git pypy3 \
            libjemalloc-dev libmimalloc2.0 google-perftools linux-perf libgoogle-perftools4 util-linux procps qemu-user valgrind \
            bubblewrap musl-tools sbcl faketime fakeroot runsc

in_build = $(patsubst %.c,$(BUILD)/$1/%.o,$2)
RING_SOURCES := src/host/signal/ring_writer.c
BARE_UNWINDER := $(BUILD)/host/signal-context.o \
                 $(addprefix $(BUILD)/host/src/host/process/,loader.o symbols.o)
CFI_SOURCES := src/wire/bpf.c \
               $(addprefix src/host/signal/,kernel.c unwind/cfi_row.c unwind/cfi_step.c \
                   unwind/eh_frame.c unwind/memory.c unwind/rule_cache.c)

$(BUILD)/test/ring_test: $(call in_build,checked,$(RING_SOURCES))
$(BUILD)/fuzz/ring_fuzz: $(call in_build,fuzz,$(RING_SOURCES))
$(BUILD)/fuzz/cfi_fuzz: $(call in_build,fuzz,$(CFI_SOURCES))

.PHONY: test-ring-races native-programs aarch64 soak suites
TEST_TARGETS += test-ring-races
TEST_NEEDS += $(BUILD)/test/ring_races native-programs

native-programs: $(addprefix $(BUILD)/native/,burn under_seccomp bad_host raw_mask unwinder_check \
                                              random_program)

$(BUILD)/test/ring_races: test/unit/ring_test.c test/unit/main.c $(RING_SOURCES) \
                          src/collect/sources/ring/ring_reader.c src/wire/ring.h
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) -O1 -g -fsanitize=thread -o $@ $(filter %.c,$^) $(shell pkg-config --libs check)

# ThreadSanitizer cannot start under the address randomization of some kernels.
test-ring-races: $(BUILD)/test/ring_races
	TSAN_OPTIONS=halt_on_error=1 $(if $(shell setarch -R true 2>&1),,setarch -R) $<

$(BUILD)/native/%: test/programs/native/%.c $(wildcard test/hosts/*.h test/programs/native/*.h src/wire/*.h)
	@mkdir -p $(@D)
	$(CROSS_PREFIX)gcc $(BASE_FLAGS) $(HOST_PROGRAM_FLAGS) $(CROSS_FLAGS) -o $@ $(filter %.c %.o,$^)

$(BUILD)/native/bad_host: $(RING_SOURCES)
$(BUILD)/native/unwinder_check: $(BARE_UNWINDER)

ifeq ($(ARCH),x86_64)
PACKAGES += gcc-aarch64-linux-gnu libc6-dev-arm64-cross libc6-dev-i386
TEST_NEEDS += aarch64
endif

aarch64:
	$(MAKE) CC=aarch64-linux-gnu-gcc CROSS_PREFIX=aarch64-linux-gnu- BUILD=$(BUILD)/aarch64 \
	    CROSS_FLAGS=-mbranch-protection=pac-ret+leaf \
	    $(BUILD)/aarch64/lib/libwick.so $(BUILD)/aarch64/native/unwinder_check

# Every host in every setting, 20 times over.
soak: test-needs
	WICK_SOAK=$(or $(REPEATS),20) $(PYTEST) -n auto test/e2e/test_hosts.py \
	    test/e2e/test_random_programs.py test/e2e/test_stops.py

# Other projects' test suites, alone and under wick. CONTRIBUTING.md names the variables.
suites: all
	$(PYTHON) -B tools/suites/run_suites.py $(WICK)
