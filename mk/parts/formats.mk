# The writers, the readers and `wick report`.

BUILD_PACKAGES += libunistring-dev libjansson-dev libprotobuf-c-dev protobuf-c-compiler libcapstone-dev
WORKER_LIBRARIES += jansson libprotobuf-c
# Newer ASan runtimes define b64_ntop as a wrapper, so libresolv would seem not to be needed.
WORKER_LDLIBS += -lunistring -Wl,--no-as-needed -lresolv -Wl,--as-needed
WORKER_SOURCES += $(sort $(shell find src/export src/import -name '*.c'))

vpath %.proto src/profile src/push
PROTO_CODE := $(BUILD)/generated/pprof.pb-c $(BUILD)/generated/otlp.pb-c
WORKER_SOURCES += $(PROTO_CODE:=.c)
GENERATED += $(PROTO_CODE:=.h)

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: %.proto
	@mkdir -p $(@D)
	protoc-c --proto_path=$(<D) --c_out=$(@D) $<

# The tests give what wick writes to go tool pprof, speedscope and stackprof's flamegraph.pl.
# page.mk provides npm and Chromium.
PACKAGES += $(if $(shell command -v go),,golang-go) ruby-stackprof
SPEEDSCOPE := $(BUILD)/speedscope/node_modules/speedscope/package.json
TEST_NEEDS += $(SPEEDSCOPE)

$(SPEEDSCOPE): test/speedscope/package.json test/speedscope/package-lock.json
	@mkdir -p $(BUILD)/speedscope
	cp $^ $(BUILD)/speedscope
	cd $(BUILD)/speedscope && npm ci --silent --ignore-scripts --no-audit --no-fund

.PHONY: bench-convert
bench-convert: $(WICK)
	@$(PYTHON) tools/bench/convert.py $(WICK)
