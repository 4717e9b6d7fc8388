#!/usr/bin/env bash
# Unpacks the ARCHIVE, a path or an https URL. Without one, builds the wick that this action came
# with, on Debian or Ubuntu. Names the command in an output.
set -euo pipefail

if [ -n "${ARCHIVE:-}" ]; then
    folder=$(mktemp -d "$RUNNER_TEMP/wick-XXXXXX")
    if [[ $ARCHIVE == https://* ]]; then
        curl -fsSL --proto '=https' -o "$folder/wick.tar.gz" "$ARCHIVE"
        ARCHIVE=$folder/wick.tar.gz
    fi
    tar -xz --strip-components=1 -C "$folder" <"$ARCHIVE"
else
    root=$(realpath "$(dirname "$0")/../..")
    make -s -C "$root" build-deps
    make -s -C "$root" -j"$(nproc)"
    folder=$root/build
fi
echo "wick=$folder/bin/wick" >>"$GITHUB_OUTPUT"
