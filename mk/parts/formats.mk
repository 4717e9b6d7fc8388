# The writers, the readers and `wick report`.

PACKAGES += libunistring-dev
WORKER_LDLIBS += -lunistring
WORKER_SOURCES += $(filter-out src/export/html% src/import/html%, \
                      $(wildcard src/export/*.c src/import/*.c))
