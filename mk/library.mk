# libwick.so. Code in any folder named signal may run in a signal handler.

SIGNAL_SOURCES := $(shell find src/host -path '*/signal/*' -name '*.c') \
                  $(wildcard src/arch/$(ARCH)/*.S src/arch/$(ARCH)/signal/*.c)
HOST_SOURCES := $(filter-out $(SIGNAL_SOURCES),$(shell find src/host -name '*.c')) \
                $(wildcard src/common/*.c src/wire/*.c)
EXPORT_LISTS := $(shell find src/host -name exports.list)
host_objects = $(patsubst %,$(BUILD)/host/%.o,$(basename $1))

# Fortified headers define some of the functions that we do. A frame of ours that is not a tail
# call would show in every stack, so the library is optimized even in a debug build.
LIBRARY_FLAGS = $(BASE_FLAGS) $(HOST_FLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) -O2 -fPIC \
                -U_FORTIFY_SOURCE -fasynchronous-unwind-tables -fno-lto
# No call that the compiler would add by itself: memcpy for a loop, a stack check, an atomic.
SIGNAL_FLAGS = -fno-builtin -fno-stack-protector -fvisibility=hidden \
               $(if $(filter aarch64,$(ARCH)),-mno-outline-atomics)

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

$(BUILD)/host/exports.map: $(EXPORT_LISTS)
	@mkdir -p $(@D)
	@{ echo '{ global:'; sed -n 's/^[A-Za-z_].*/&;/p' $^; echo 'local: *; };'; } >$@

# -z now: lazy binding needs more stack than a host may have. nodelete: our handler stays installed.
# Plain -Bsymbolic would make dlsym find our own definitions first, wherever the loader put us.
$(LIBWICK): $(BUILD)/host/signal-context.o $(call host_objects,$(HOST_SOURCES)) $(BUILD)/host/exports.map
	@mkdir -p $(@D)
	$(call progress,  link    $@)
	$(CC) -shared $(LDFLAGS) -o $@ $(filter %.o,$^) -Wl,--as-needed -ldl -pthread \
	    -Wl,-soname,libwick.so,--version-script=$(filter %.map,$^) \
	    -Wl,-Bsymbolic-functions,-z,now,-z,relro,-z,nodelete,-z,defs,-z,noexecstack
