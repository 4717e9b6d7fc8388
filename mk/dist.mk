# make binary-dist: an archive, a wheel and an npm package for each CPU, which need only glibc 2.28.
# Debian 12's static libraries are linked against conda-forge's old glibc, so it takes micromamba.

.PHONY: binary-dist test-dist test-arm64
PACKAGES += mmdebstrap python3-wheel python3-venv lintian
# For test-arm64 alone, which CI does not run.
PACKAGES += $(if $(filter test-arm64,$(MAKECMDGOALS)),qemu-system-arm g++-aarch64-linux-gnu cpio e2fsprogs)

DIST_ARCHS ?= x86_64 aarch64
ROOTS := $(abspath $(BUILD))/roots
debian_arch_x86_64 := amd64
debian_arch_aarch64 := arm64
conda_arch_x86_64 := 64
conda_arch_aarch64 := aarch64

space := $() $()
# $(call extract_root,suite,CPU,packages)
extract_root = rm -rf $@ $@.img && mkdir -p $(@D) && mmdebstrap --quiet --variant=extract \
    --arch=$(debian_arch_$2) --include=$(subst $(space),$(shell echo ,),$(strip $3)) $1 $@

# Each package that ends up inside the executable, and so has its licence in the archive.
BUNDLED := libdw-dev libelf-dev libunwind-dev libjansson-dev libprotobuf-c-dev libunistring-dev \
           libiberty-dev libdeflate-dev libzstd-dev liblzma-dev libbz2-dev zlib1g-dev
STATIC_LIBRARIES = $(addprefix $(ROOTS)/libraries-$*/usr/lib/$*-linux-gnu/lib,$(addsuffix .a, \
    dw elf unwind-$* unwind jansson protobuf-c unistring iberty deflate zstd lzma bz2 z))

$(ROOTS)/libraries-%:
	$(call extract_root,bookworm,$*,$(BUNDLED) libcapstone-dev libcurl4-openssl-dev \
	    libncurses-dev base-files)

$(ROOTS)/glibc-%:
	micromamba create -qy -p $@ -c conda-forge sysroot_linux-$(conda_arch_$*)=2.28

OLD_GLIBC = $(ROOTS)/glibc-$*/$*-conda-linux-gnu/sysroot
portable-%: $(ROOTS)/libraries-% $(ROOTS)/glibc-%
	$(MAKE) $(JOBS) all BUILD=$(BUILD)/portable/$* CC=$*-linux-gnu-gcc CPPFLAGS=--sysroot=$< \
	    WORKER_LIBRARIES=zlib \
	    CFLAGS='-O2 -g -ffile-prefix-map=$(CURDIR)=.' \
	    WORKER_LINK='--sysroot=$(OLD_GLIBC) -B$(OLD_GLIBC)/usr/lib64 -L$(OLD_GLIBC)/lib64 \
	        -no-pie -Wl,--gc-sections $(STATIC_LIBRARIES) -lresolv -lm -ldl -lrt -pthread'

binary-dist: $(DIST_ARCHS:%=binary-dist-%)

binary-dist-%: TREE = $(BUILD)/dist/wick-$(VERSION)-linux-$*
binary-dist-%: portable-% all $(BUILD)/wick.pc $(BUILD)/wick.1
	rm -rf $(TREE)
	$(MAKE) install DESTDIR=$(TREE) PREFIX=
	$*-linux-gnu-strip --strip-debug -o $(TREE)/bin/wick $(BUILD)/portable/$*/bin/wick
	$*-linux-gnu-strip --strip-debug -o $(TREE)/lib/libwick.so $(BUILD)/portable/$*/lib/libwick.so
	tools/packaging/add-licences.sh $(TREE)/share/doc/wick $(ROOTS)/libraries-$* $(BUNDLED)
	PYTHON=$(PYTHON) tools/packaging/pack-portable.sh $(TREE) $(VERSION) $*
	rm -r $(TREE)

$(ROOTS)/bare-%:
	$(call extract_root,$*,$(ARCH),base-files libc6 dash coreutils)

$(ROOTS)/runtimes:
	micromamba create -qy -p $@ -c conda-forge openjdk=25 python=3.13

test-dist: binary-dist-$(ARCH) deb native-programs \
           $(addprefix $(ROOTS)/,bare-bullseye bare-trixie runtimes)
	$(PYTEST) -n 2 test/e2e/check_dist.py

# Debian's arm64 kernel under emulation. ARM64_TESTS takes pytest's arguments.
ARM64_TESTS ?= $(addprefix test/e2e/,check_emulated.py test_hosts.py)

$(ROOTS)/machine-aarch64:
	$(call extract_root,trixie,aarch64,linux-image-arm64 busybox-static kmod bash dash coreutils \
	    base-files base-passwd findutils grep sed procps util-linux mount libc-bin g++ libc6-dbg \
	    python3-pytest python3-pytest-timeout python3-pytest-xdist \
	    openjdk-21-jdk-headless ruby nodejs)

test-arm64: portable-aarch64 $(ROOTS)/machine-aarch64
	$(MAKE) $(JOBS) BUILD=$(BUILD)/portable/aarch64 CC=aarch64-linux-gnu-gcc \
	    CROSS_PREFIX=aarch64-linux-gnu- hosts native-programs
	test/arm64/boot.sh $(ROOTS)/machine-aarch64 $(BUILD)/portable/aarch64 \
	    python3 -m pytest -q --tb=short -n 2 $(ARM64_TESTS)
