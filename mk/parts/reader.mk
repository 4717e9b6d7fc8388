# The reader process, which runs the agents' walkers on another process, and `wick dump`.
# The executable carries the reader inside it.

WORKER_SOURCES += $(wildcard src/dump/*.c)

READER := $(BUILD)/reader/wick-reader
READER_ONLY_SOURCES := $(wildcard src/host/reader/*.c src/host/*/outside/*.c)
# The files that an agent's outside/ replaces are left out.
READER_SOURCES := $(READER_ONLY_SOURCES) src/arch/$(ARCH)/reader/entry.S \
    $(wildcard src/arch/signal/*.c src/arch/$(ARCH)/signal/*.c) \
    $(filter-out %/frame_table.c %/job.c %/outbox.c,$(wildcard src/host/*/signal/*.c)) \
    $(filter-out %/modules.c %/link_map.c %/segments.c,$(wildcard src/host/signal/unwind/*.c)) \
    $(wildcard src/host/*/*layout*.c) \
    $(addprefix src/host/,signal/runtime.c signal/function_names.c signal/wide_text.c \
        process/symbols.c process/private_symbols.c python/linked_in.c \
        python/lock_objects.c \
        ruby/functions.c ruby/description.c jvm/vm_tables.c)
# Where neither the kernel nor a runtime puts anything, and within 39 bits for aarch64.
READER_ADDRESS := 0x2a5a000000

$(BUILD)/reader/%.o: LIBRARY_FLAGS += $(SIGNAL_FLAGS) -fno-sanitize=all -ffunction-sections \
                                      -fdata-sections
$(BUILD)/reader/%.o: %.c
	$(compile_for_host)
$(BUILD)/reader/%.o: %.S
	$(compile_for_host)

$(READER): $(patsubst %,$(BUILD)/reader/%.o,$(basename $(READER_SOURCES)))
	$(call progress,  link    $@)
	$(CC) -static -nostdlib -no-pie -s -o $@ $^ -lgcc \
	    -Wl,-Ttext-segment=$(READER_ADDRESS),--no-relax,--gc-sections,-z,noexecstack

EMBEDS_READER := src/collect/sources/stacks/reader_process
$(foreach variant,worker checked fuzz,$(BUILD)/$(variant)/$(EMBEDS_READER).o): $(READER)
%/$(EMBEDS_READER).o: private BASE_FLAGS += -Wa,-I$(dir $(READER))
