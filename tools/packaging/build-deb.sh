#!/bin/sh
# build-deb.sh WORK OUT: packs the tree in WORK/debian/wick into a .deb in the folder OUT.
set -eu
cd "$1"
tree=debian/wick

strip --strip-debug "$tree/usr/bin/wick" "$tree/usr/lib/libwick.so"
gzip -9n "$tree/usr/share/man/man1/wick.1"
mv "$tree/usr/share/zsh/site-functions" "$tree/usr/share/zsh/vendor-completions"

printf 'Source: wick\n\nPackage: wick\nArchitecture: any\n' >debian/control
depends=$(dpkg-shlibdeps -O --warnings=0 "$tree/usr/bin/wick")
mkdir "$tree/DEBIAN"
{
    cat control.in
    echo "Architecture: $(dpkg --print-architecture)"
    echo "Depends: ${depends#*=}"
    echo "Recommends: libcurl4"
} >"$tree/DEBIAN/control"
dpkg-deb --root-owner-group --build "$tree" "$2"
