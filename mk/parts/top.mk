# `wick top`. ncursesw is loaded on demand.

BUILD_PACKAGES += libncurses-dev
PACKAGES += tmux
WORKER_SOURCES += $(wildcard src/top/*.c)
