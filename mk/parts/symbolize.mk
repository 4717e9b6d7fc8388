# Names addresses and unwinds copied stacks, in a process that the worker starts.

BUILD_PACKAGES += libdw-dev libelf-dev libunwind-dev liblzma-dev libdeflate-dev libzstd-dev \
                  libdebuginfod1
WORKER_SOURCES += $(wildcard src/symbolize/*.c src/symbolize/*/*.c src/arch/signal/*.c)
WORKER_LIBRARIES += libdw libelf libunwind-generic liblzma libdeflate libzstd
WORKER_LDLIBS += -ldl

# The tests' references, and the compilers and runtimes whose output they name.
PACKAGES += elfutils debuginfod dwz xz-utils lld binutils-gold libc6-dbg rustc crystal iproute2 \
            llvm-14 perl procps strace
TEST_NEEDS += $(BUILD)/test/name_addresses

$(BUILD)/test/name_addresses: $(BUILD)/checked/test/programs/symbols/name_addresses.o \
                              $(BUILD)/checked/worker.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) -o $@ $^ $(WORKER_LINK)

.PHONY: lint-symbolize
LINT_TARGETS += lint-symbolize
lint-symbolize: $(NODE_MODULES)
	@node_modules/.bin/eslint test/programs/symbols
