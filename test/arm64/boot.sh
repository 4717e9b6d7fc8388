#!/usr/bin/env bash
# boot.sh ROOT BUILD COMMAND...: runs a command on Debian's arm64 kernel, under emulation, in a copy
# of the tests. ROOT holds unpacked packages, and BUILD is wick for aarch64. Exits as the command did.
set -euo pipefail
root=$(realpath "$1") build=$(realpath "$2") here=$(realpath "$(dirname "$0")")
shift 2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
PATH=$PATH:/usr/sbin

# What the packages' own scripts would have done, as far as the tests need it.
if [ ! -e "$root.img" ]; then
    cp "$root/usr/share/base-passwd/passwd.master" "$root/etc/passwd"
    cp "$root/usr/share/base-passwd/group.master" "$root/etc/group"
    echo "127.0.0.1 localhost" >"$root/etc/hosts"
    ln -sf gcc "$root/usr/bin/cc"
    mke2fs -q -t ext4 -d "$root" "$work/root.img" 6G
    mv "$work/root.img" "$root.img"
fi

mkdir -p "$work/initrd"/{bin,modules} "$work/copy/build"
cp "$root/bin/busybox" "$work/initrd/bin"
cp "$here/init.sh" "$work/initrd/init"
number=0
for module in virtio_mmio virtio_blk crc16 crc32c_generic mbcache jbd2 ext4; do
    number=$((number + 1))
    find "$root/lib/modules" -name "$module.ko.xz" -exec cp {} "$work/initrd/modules/$number.ko.xz" \;
done
(cd "$work/initrd" && find . | cpio --quiet -o -H newc) >"$work/initrd.cpio"

cp -R "$build"/{bin,lib,hosts,native} "$work/copy/build"
mkdir "$work/copy/build/checked"
ln -s ../bin ../lib "$work/copy/build/checked"
printf '%q ' "$@" >"$work/copy/command"
tar -cf "$work/copy.tar" -C "$work/copy" . -C "$here/../.." test include src tools examples setup.cfg

timeout "${ARM64_TIMEOUT:-7200}" qemu-system-aarch64 -machine virt -cpu neoverse-n1 -smp 2 -m 6G \
    -nographic -no-reboot -nic none -kernel "$root"/boot/vmlinuz-* -initrd "$work/initrd.cpio" \
    -append 'quiet panic=-1 mitigations=off' \
    -drive "file=$work/copy.tar,format=raw,if=none,id=copy" -device virtio-blk-device,drive=copy \
    -drive "file=$root.img,format=raw,if=none,id=root,snapshot=on" \
    -device virtio-blk-device,drive=root </dev/null | tee "$work/console"
grep -q '^command exited with 0' "$work/console"
