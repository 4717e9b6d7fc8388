# Awkward programs that a profiler must leave unharmed, for test/e2e/test_hosts.py.

HOST_PROGRAM_FLAGS := -O2 -g -fomit-frame-pointer -pthread -D_GNU_SOURCE -Wall -Wextra \
                      -Wno-unused-parameter $(if $(WERROR),-Werror)
HOST_NAMES := $(filter-out plugin,$(basename $(notdir $(wildcard test/hosts/*.c test/hosts/*.cc))))
ifneq ($(ARCH),x86_64)
HOST_NAMES := $(filter-out bad_unwind_info carved_fiber jit_code old_symbol_versions \
                           foreign_sigurg,$(HOST_NAMES))
endif
HOST_PROGRAMS := $(HOST_NAMES:%=$(BUILD)/hosts/%) $(BUILD)/hosts/plugins/libplugin_a.so \
                 $(BUILD)/hosts/plugins/libplugin_b.so
TEST_NEEDS += $(HOST_PROGRAMS)

.PHONY: hosts
hosts: $(HOST_PROGRAMS)

$(BUILD)/hosts/%: test/hosts/%.c $(wildcard test/hosts/*.h)
	@mkdir -p $(@D)
	$(CROSS_PREFIX)gcc $(HOST_PROGRAM_FLAGS) $(EXTRA) -o $@ $<

$(BUILD)/hosts/%: test/hosts/%.cc $(wildcard test/hosts/*.h)
	@mkdir -p $(@D)
	$(CROSS_PREFIX)g++ $(HOST_PROGRAM_FLAGS) -o $@ $<

$(BUILD)/hosts/plugins/libplugin_%.so: test/hosts/plugin.c $(wildcard test/hosts/*.h)
	@mkdir -p $(@D)
	$(CROSS_PREFIX)gcc $(HOST_PROGRAM_FLAGS) $(EXTRA) -DHOT_NAME=hot_plugin_$* -fPIC -shared -o $@ $<

$(BUILD)/hosts/plugins/libplugin_b.so: EXTRA = -DID=2 -DFRAME_BYTES=2048
# Lazy binding needs more stack than these have to spare.
$(addprefix $(BUILD)/hosts/,fiber_ucontext min_stack_threads small_altstack): EXTRA = -Wl,-z,now
$(BUILD)/hosts/runtime_bindings: EXTRA = -Wl,-rpath,'$$ORIGIN/plugins'
$(BUILD)/hosts/fortified_longjmp: EXTRA = -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2
