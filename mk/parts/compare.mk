# `wick diff`, `wick compare`, the CI action and the examples of the C API.

WORKER_SOURCES += $(wildcard src/compare/*.c src/export/diff/*.c)
PACKAGES += libbenchmark-dev
