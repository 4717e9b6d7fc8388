#!/bin/sh
# build-deb.sh VERSION WORK OUT: packs the tree in WORK/debian/wick into a .deb in the folder OUT.
set -eu
version=$1 work=$2 out=$3
umask 022
cd "$work"
tree=debian/wick

strip --strip-debug "$tree/usr/bin/wick" "$tree/usr/lib/libwick.so"
gzip -9n "$tree/usr/share/man/man1/wick.1"
mv "$tree/usr/share/zsh/site-functions" "$tree/usr/share/zsh/vendor-completions"

mkdir "$tree/DEBIAN"
# dpkg-shlibdeps runs only in what looks like a source package.
printf 'Source: wick\n\nPackage: wick\nArchitecture: any\n' >debian/control
depends=$(dpkg-shlibdeps -O --warnings=0 "$tree/usr/bin/wick" "$tree/usr/lib/libwick.so")
# The libraries that it recommends are loaded on demand, for --push and DEBUGINFOD_URLS.
cat >"$tree/DEBIAN/control" <<END
Package: wick
Version: $version
Architecture: $(dpkg --print-architecture)
Section: devel
Priority: optional
Maintainer: The wick authors
Installed-Size: $(du -sk "$tree/usr" | cut -f1)
Depends: ${depends#*=}
Recommends: libcurl4, libdebuginfod1
Suggests: libc6-dbg
Description: sampling CPU profiler for Linux
 Profiles native, Java and Ruby programs without root, and writes flame graphs,
 pprof files and regression verdicts.
END
dpkg-deb --root-owner-group --build "$tree" "$out"
