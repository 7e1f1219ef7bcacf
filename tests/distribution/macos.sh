#!/usr/bin/env bash
# Compiles and links the extension for both of macOS's architectures. Nothing can be run.
source "$(dirname "$0")/common.sh"

for platform in osx-arm64 osx-64; do
  cross_build $platform --no-deps # Only Python's headers are needed.
done
