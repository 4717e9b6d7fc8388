# The JVM agent's tests and benchmark. Building the agent needs no JDK.
# These use the JDK in JAVA_HOME, or else the one whose javac is on the PATH.

PACKAGES += $(if $(shell command -v javac),,default-jdk-headless)
JDK = $(or $(JAVA_HOME),$(patsubst %/bin/javac,%,$(realpath $(shell command -v javac))))
$(BUILD)/tidy/test/programs/java/%: TIDY_FLAGS += -isystem $(JDK)/include -isystem $(JDK)/include/linux

$(BUILD)/test/jvm_text_test: $(addprefix $(BUILD)/checked/src/host/jvm/,command.o signal/spelling.o)
$(BUILD)/fuzz/jvm_text_fuzz: $(addprefix $(BUILD)/fuzz/src/host/jvm/,command.o signal/spelling.o)

.PHONY: test-jvm bench-jvm soak-jvm

test-jvm: all
	JAVA_HOME=$(JDK) $(PYTEST) test/e2e/test_jvm*.py

# With ASYNC_PROFILER_LIB set to its libasyncProfiler.so, async-profiler is measured too.
bench-jvm: all
	@$(PYTHON) -B tools/bench/jvm.py compare $(BUILD) $(JDK)

JVM_SOAK_SECONDS ?= 600
soak-jvm: all
	@$(PYTHON) -B tools/bench/jvm.py soak --seconds $(JVM_SOAK_SECONDS) $(BUILD) $(JDK)
