# libwick.so. Code in any folder named signal may run in a signal handler.

SIGNAL_SOURCES := $(shell find src/host -path '*/signal/*' -name '*.c') src/wire/bpf.c \
                  $(wildcard src/arch/$(ARCH)/*.S src/arch/$(ARCH)/signal/*.c src/arch/signal/*.c)
HOST_SOURCES := $(filter-out $(SIGNAL_SOURCES) $(READER_ONLY_SOURCES),$(shell find src/host -name '*.c') \
                  $(wildcard src/common/*.c src/wire/*.c))
EXPORT_LISTS := $(shell find src/host -name exports.list)
host_objects = $(patsubst %,$(BUILD)/host/%.o,$(basename $1))

# Fortified headers define some of the functions that we do. A frame of ours that is not a tail
# call would show in every stack, so the library is optimized even in a debug build.
LIBRARY_FLAGS = $(BASE_FLAGS) $(HOST_FLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) -O2 -fPIC \
                -U_FORTIFY_SOURCE -fasynchronous-unwind-tables -fno-lto \
                $(if $(filter aarch64,$(ARCH)),-mno-outline-atomics)
# No call that the compiler would add by itself: memcpy for a loop, or a stack check.
SIGNAL_FLAGS = -fno-builtin -fno-stack-protector -fvisibility=hidden

$(call host_objects,$(SIGNAL_SOURCES)): LIBRARY_FLAGS += $(SIGNAL_FLAGS)

define compile_for_host
@mkdir -p $(@D)
$(call progress,  compile $@)
$(CC) $(LIBRARY_FLAGS) -MMD -MP -c -o $@ $<
endef
$(BUILD)/host/%.o: %.c
	$(compile_for_host)
$(BUILD)/host/%.o: %.S
	$(compile_for_host)

$(BUILD)/host/signal-context.o: $(call host_objects,$(SIGNAL_SOURCES)) src/host/signal/allowed-symbols
	$(CC) -r -nostdlib -o $@ $(filter %.o,$^)
	@if nm -u $@ | awk '{print $$NF}' | grep -vxFf $(filter-out %.o,$^); then \
	    echo "error: signal-context code uses the symbols above, which are not allowed" >&2; exit 1; fi

OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)
# The headers of glibc 2.38 and later rename these.
RENAMED := strtol strtoll strtoul strtoull

$(BUILD)/host/library.o: $(BUILD)/host/signal-context.o $(call host_objects,$(HOST_SOURCES)) \
                         $(EXPORT_LISTS) src/host/process/optional-symbols
	$(CC) -r -nostdlib -o $@ $(filter %.o,$^)
	$(OBJCOPY) $(addprefix --keep-global-symbols=,$(EXPORT_LISTS)) \
	    --weaken-symbols=src/host/process/optional-symbols \
	    $(foreach name,$(RENAMED),--redefine-sym __isoc23_$(name)=$(name)) $@

# Linked with the real one, the library would ask for the symbol versions of this machine's glibc,
# and an older one would refuse to start the program.
$(BUILD)/host/libc.so.6:
	@mkdir -p $(@D)
	$(CC) -shared -nostdlib -Wl,-soname,$(@F),-z,noexecstack -o $@ -x c /dev/null

# -z now: lazy binding needs more stack than a host may have. nodelete: our handler stays installed.
# The first link only proves that the C library has all that we call.
LINK_LIBRARY = $(CC) -shared $(LDFLAGS) -o $@ $< -Wl,--version-script=$(filter %.map,$^) \
               -Wl,-soname,libwick.so,-Bsymbolic-functions,-z,now,-z,relro,-z,nodelete,-z,noexecstack
$(LIBWICK): $(BUILD)/host/library.o $(BUILD)/host/libc.so.6 src/host/interpose/versions.map
	@mkdir -p $(@D)
	$(call progress,  link    $@)
	$(LINK_LIBRARY) -Wl,-z,defs
	$(LINK_LIBRARY) -nostdlib -Wl,-z,undefs,--no-as-needed $(BUILD)/host/libc.so.6 -lgcc
