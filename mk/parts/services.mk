# Sampling from outside with perf events, periods, and pushing profiles. libcurl is loaded on demand.

BUILD_PACKAGES += libcurl4-openssl-dev
WORKER_SOURCES += $(wildcard src/aggregate/*/*.c src/collect/*/*.c src/collect/*/*/*.c src/push/*.c)

# The services that the tests profile.
PACKAGES += redis-server redis-tools
# For 32-bit programs. gcc-multilib would remove the cross compiler.
PACKAGES += gcc-$(shell gcc -dumpversion 2>/dev/null || echo 12)-multilib

$(BUILD)/test/lost_attacher_test: $(addprefix $(BUILD)/checked/src/host/signal/,channel.o ring_writer.o)
$(BUILD)/test/long_life_test: $(addprefix $(BUILD)/checked/src/host/,session/old_rings.o \
    ruby/signal/frame_table.o $(addprefix signal/,channel.o ring_writer.o function_names.o wide_text.o))

WORKER_SOURCES += $(wildcard src/ptrace/*.c src/ptrace/$(ARCH)/*.c src/trace/*.c src/trace/*/*.c)
WORKER_ASSEMBLY := src/ptrace/$(ARCH)/detour_code.S

# The copy of wick that test_stops.py kills at each step.
TEST_NEEDS += $(BUILD)/bin/wick-stepped
$(BUILD)/bin/wick-stepped: $(WICK) $(BUILD)/worker/test/programs/services/ptrace_steps.o
	$(CC) $(LDFLAGS) -Wl,--wrap=ptrace -o $@ $(filter %.o,$^) \
	    $(patsubst %,$(BUILD)/worker/%.o,$(basename $(COMMAND_SOURCES) $(WORKER_SOURCES) \
	                                                $(WORKER_ASSEMBLY))) $(WORKER_LINK)
