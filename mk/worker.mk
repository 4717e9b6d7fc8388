# The wick command, built twice: as shipped, and under ASan and UBSan for the tests.

# Expanded late: `make deps` may install the libraries in the same run.
WORKER_FLAGS = $(BASE_FLAGS) $(shell pkg-config --cflags $(WORKER_LIBRARIES))
WORKER_LINK = -Wl,--as-needed $(shell pkg-config --libs $(WORKER_LIBRARIES)) $(WORKER_LDLIBS)
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
CHECKED_WICK := $(BUILD)/checked/bin/wick

# $(call worker_variant,object folder,executable,flags)
define worker_variant
$1/%.o: %.c | $$(GENERATED)
	@mkdir -p $$(@D)
	$$(call progress,  compile $$@)
	$$(CC) $$(WORKER_FLAGS) $$(CPPFLAGS) $$(WARNINGS) $3 -MMD -MP -c -o $$@ $$<

$1/%.o: %.S
	@mkdir -p $$(@D)
	$$(CC) -Isrc -MMD -MP -c -o $$@ $$<

$1/worker.a: $$(WORKER_SOURCES:%.c=$1/%.o) $$(WORKER_ASSEMBLY:%.S=$1/%.o)
	@rm -f $$@
	@$$(AR) qcs $$@ $$^

$2: $$(COMMAND_SOURCES:%.c=$1/%.o) $$(WORKER_SOURCES:%.c=$1/%.o) $$(WORKER_ASSEMBLY:%.S=$1/%.o)
	@mkdir -p $$(@D)
	$$(call progress,  link    $$@)
	$$(CC) $3 $$(LDFLAGS) -o $$@ $$^ $$(WORKER_LINK)
endef

$(eval $(call worker_variant,$(BUILD)/worker,$(WICK),$$(CFLAGS)))
$(eval $(call worker_variant,$(BUILD)/checked,$(CHECKED_WICK),$$(SANITIZE)))
