#!/bin/busybox sh
# shellcheck shell=dash
# The first process of boot.sh's machine. Its disks are the root and an archive of the tests.
/bin/busybox --install /bin
for module in /modules/*; do insmod "$module"; done
mkdir -p /new /dev
mount -t devtmpfs none /dev
mount -t ext4 /dev/vda /new
mkdir -p /new/wick /new/dev /new/proc /new/sys
tar -xf /dev/vdb -C /new/wick
mount -t proc none /new/proc
mount -t sysfs none /new/sys
mkdir /dev/shm /dev/pts
ln -s /proc/self/fd /dev/fd
mount --move /dev /new/dev
mount -t tmpfs none /new/dev/shm
mount -t devpts none /new/dev/pts
ip link set lo up
echo 2 >/new/proc/sys/kernel/perf_event_paranoid

export HOME=/root JAVA_HOME=/usr/lib/jvm/java-21-openjdk-arm64 LANG=C.UTF-8
export PATH="/usr/sbin:/usr/bin:/sbin:/bin:$JAVA_HOME/bin"
# shellcheck disable=SC2016
exec switch_root /new /bin/sh -c \
    'cd /wick; { bash command 2>&1; echo "command exited with $?"; } | cat; busybox poweroff -f'
