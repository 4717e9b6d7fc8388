#!/usr/bin/env bash
# Builds the wick that this action came with, on Debian or Ubuntu, and names it in an output.
set -euo pipefail

root=$(realpath "$(dirname "$0")/../..")
make -s -C "$root" build-deps
make -s -C "$root" -j"$(nproc)"
echo "wick=$root/build/bin/wick" >>"$GITHUB_OUTPUT"
