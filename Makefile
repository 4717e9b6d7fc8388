# Each part of wick adds its sources, packages, tests and linters from its own file in mk/.

VERSION := 0.2.0
BUILD ?= build
PREFIX ?= /usr/local
ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m)))
PYTHON ?= /usr/bin/python3
MAKEFLAGS += --no-builtin-rules --no-print-directory

# A line of progress stands for each command; V=1 shows the commands, and -s neither.
ifeq ($(V),)
.SILENT:
endif
progress = $(if $(V)$(findstring s,$(firstword -$(MAKEFLAGS))),,$(info $1))
# For a sub-make: every core, unless -j was given.
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
            -Wno-unused-parameter $(if $(WERROR),-Werror)
BASE_FLAGS := -std=gnu11 -D_GNU_SOURCE -DWICK_VERSION='"$(VERSION)"' -Iinclude -Isrc \
              -Isrc/arch/$(ARCH) -I$(BUILD)/generated

WICK := $(BUILD)/bin/wick
LIBWICK := $(BUILD)/lib/libwick.so

# Debian packages: to build wick, and besides those to lint and test it.
BUILD_PACKAGES := build-essential pkg-config zlib1g-dev libiberty-dev
PACKAGES :=
# Those that Debian starts as it installs them, by their names in /etc/init.d.
SERVICES := nginx redis-server
WORKER_LIBRARIES := zlib
WORKER_LDLIBS := -liberty -lm -pthread
WORKER_SOURCES := $(wildcard src/common/*.c src/wire/*.c src/util/*.c src/profile/*.c \
                             src/collect/*.c src/aggregate/*.c src/attach/*.c)
COMMAND_SOURCES := $(wildcard tools/wick/*.c)
# Headers that must be generated before anything compiles.
GENERATED :=

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all deps build-deps clean

include $(sort $(wildcard mk/parts/*.mk))
include mk/library.mk mk/worker.mk mk/install.mk mk/dist.mk mk/bench.mk mk/test.mk mk/lint.mk

all: $(WICK) $(LIBWICK)

SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
# Beside goals that only build, as in `make deps demo`, the tests' packages are left out.
OTHER_GOALS := $(filter-out deps,$(MAKECMDGOALS))
ONLY_BUILDS := $(and $(OTHER_GOALS),$(if $(filter-out all demo install deb,$(OTHER_GOALS)),,yes))
deps: WANTED = $(if $(ONLY_BUILDS),,$(PACKAGES))
# The tests start servers of their own, so one that only they brought here is stopped for good.
NEW_SERVICES := $(filter-out $(notdir $(wildcard /etc/init.d/*)),$(SERVICES))
deps build-deps:
	$(call progress,Installing packages)
	$(SUDO) apt-get update -qq
	$(SUDO) env DEBIAN_FRONTEND=noninteractive \
	    apt-get install -qq --no-install-recommends $(sort $(BUILD_PACKAGES) $(WANTED))
	for name in $(NEW_SERVICES); do [ ! -x /etc/init.d/$$name ] || \
	    { $(SUDO) /usr/sbin/service $$name stop && $(SUDO) /usr/sbin/update-rc.d $$name disable; }; done

ifneq ($(filter deps,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD) -name roots -prune -o -name '*.d' -type f -print 2>/dev/null)
