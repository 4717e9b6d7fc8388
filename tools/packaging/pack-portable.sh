#!/bin/sh
# pack-portable.sh TREE VERSION ARCH: writes an archive, a wheel and an npm package beside the tree.
set -eu
tree=$(realpath "$1") version=$2 arch=$3
out=$(dirname "$tree")
summary="A sampling profiler for Linux"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
umask 022

tar -czf "$tree.tar.gz" --owner=0 --group=0 --sort=name -C "$out" "$(basename "$tree")"

# Both parts land in the environment's own bin and lib, where they find each other.
data=$work/wheel/wick_profiler-$version.data info=$work/wheel/wick_profiler-$version.dist-info
mkdir -p "$data" "$info"
cp -R "$tree" "$data/data"
mv "$data/data/bin" "$data/scripts"
# pip install --target leaves out a folder named lib.
mkdir -p "$data/data/libexec/wick"
cp "$tree/lib/libwick.so" "$data/data/libexec/wick"
printf 'Metadata-Version: 2.1\nName: wick-profiler\nVersion: %s\nSummary: %s\nLicense: MIT\n' \
    "$version" "$summary" >"$info/METADATA"
printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-manylinux_2_28_%s\n' \
    "$arch" >"$info/WHEEL"
"$PYTHON" -m wheel pack --dest-dir "$out" "$work/wheel" >/dev/null

cpu=$([ "$arch" = x86_64 ] && echo x64 || echo arm64)
cp -R "$tree" "$work/npm"
cat >"$work/npm/package.json" <<END
{
  "name": "wick-profiler",
  "version": "$version",
  "description": "$summary",
  "license": "MIT",
  "bin": { "wick": "bin/wick" },
  "os": ["linux"],
  "cpu": ["$cpu"],
  "libc": ["glibc"]
}
END
cd "$work"
mv "$(npm pack --silent ./npm)" "$out/wick-profiler-$version-linux-$cpu.tgz"
