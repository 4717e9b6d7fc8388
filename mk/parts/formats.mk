# The writers, the readers and `wick report`.

PACKAGES += libunistring-dev libjansson-dev libprotobuf-c-dev protobuf-c-compiler
WORKER_LIBRARIES += jansson libprotobuf-c
WORKER_LDLIBS += -lunistring
WORKER_SOURCES += $(filter-out src/export/html% src/import/html%, \
                      $(wildcard src/export/*.c src/import/*.c))

PPROF_CODE := $(BUILD)/generated/pprof.pb-c
WORKER_SOURCES += $(PPROF_CODE).c
GENERATED += $(PPROF_CODE).h

$(PPROF_CODE).c $(PPROF_CODE).h &: src/profile/pprof.proto
	@mkdir -p $(@D)
	protoc-c --proto_path=$(<D) --c_out=$(@D) $<
