#!/bin/sh
# build-deb.sh VERSION WORK OUT: packs the tree in WORK/debian/wick into a .deb in the folder OUT.
set -eu
version=$1 work=$2 out=$3
here=$(realpath "$(dirname "$0")")
umask 022
cd "$work"
tree=debian/wick

strip --remove-section=.comment --strip-unneeded "$tree/usr/bin/wick" "$tree/usr/lib/libwick.so"
maintainer="The wick authors <${DEBEMAIL:-maintainers@wick.example}>"
gzip -9n <"$here/../../CHANGELOG.md" >"$tree/usr/share/doc/wick/NEWS.gz"
printf 'wick (%s) unstable; urgency=medium\n\n  * See NEWS.gz.\n\n -- %s  %s\n' \
    "$version" "$maintainer" "$(date -R)" | gzip -9n >"$tree/usr/share/doc/wick/changelog.gz"
multiarch=$tree/usr/lib/$(dpkg-architecture -qDEB_HOST_MULTIARCH)
mkdir "$multiarch"
mv "$tree/usr/lib/pkgconfig" "$multiarch"
sed -i 's|^prefix=.*|&/..|' "$multiarch/pkgconfig/wick.pc"
mkdir -p "$tree/usr/share/lintian/overrides"
cat >"$tree/usr/share/lintian/overrides/wick" <<END
# Users preload the library by this name, and it works only with the command beside it.
wick: package-name-doesnt-match-sonames libwick
wick: shared-library-lacks-version *
END
gzip -9n "$tree/usr/share/man/man1/wick.1"
mv "$tree/usr/share/zsh/site-functions" "$tree/usr/share/zsh/vendor-completions"

mkdir "$tree/DEBIAN"
echo "activate-noawait ldconfig" >"$tree/DEBIAN/triggers"
# dpkg-shlibdeps runs only in what looks like a source package.
printf 'Source: wick\n\nPackage: wick\nArchitecture: any\n' >debian/control
depends=$(dpkg-shlibdeps -O --warnings=0 "$tree/usr/bin/wick" "$tree/usr/lib/libwick.so")
# The libraries that it recommends are loaded on demand, for --push, DEBUGINFOD_URLS and --asm.
cat >"$tree/DEBIAN/control" <<END
Package: wick
Version: $version
Architecture: $(dpkg --print-architecture)
Section: devel
Priority: optional
Maintainer: $maintainer
Installed-Size: $(du -sk "$tree/usr" | cut -f1)
Depends: ${depends#*=}
Recommends: libcurl4, libncursesw6, libdebuginfod1, libcapstone4 | libcapstone5
Suggests: libc6-dbg
Description: sampling profiler for CPU time, memory and waits
 Profiles native, Python, JavaScript, Java, Ruby, PHP and .NET programs
 without root, and writes flame graphs, pprof files and regression verdicts.
END
dpkg-deb --root-owner-group --build "$tree" "$out"
