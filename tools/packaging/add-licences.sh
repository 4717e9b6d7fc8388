#!/bin/sh
# add-licences.sh FOLDER ROOT PACKAGE...: copies the terms of Debian packages, as unpacked in ROOT.
set -eu
folder=$1/bundled root=$2
shift 2

mkdir -p "$folder"
for package; do
    cp "$root/usr/share/doc/$package/copyright" "$folder/${package%-dev}"
done
cp -RL "$root/usr/share/common-licenses" "$folder"
cat >"$folder/README" <<END
bin/wick is statically linked with Debian 12's builds of the libraries named here. Their terms refer
to the texts in common-licenses, and 'apt-get source PACKAGE' on Debian 12 gives their source. To link
wick with other builds of them, run 'make' in wick's own source. lib/libwick.so holds none of them.
END
