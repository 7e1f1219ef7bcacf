#!/usr/bin/env bash
# Compiles and links the extension for both of macOS's architectures. Nothing can be run.
source "$(dirname "$0")/common.sh"

need llvm-nm "Debian's llvm"
for platform in osx-arm64 osx-64; do
  cross_build $platform --no-deps # Only Python's headers are needed.
  # The linker leaves what it cannot find for Python to supply, so it would not notice a gap.
  missing=$(llvm-nm -m --undefined-only "$work"/build/_fastconv.*.so |
    awk '!/from libSystem/ && !/ __?Py/')
  if [[ $missing ]]; then
    printf 'Neither macOS nor Python defines these:\n%s\n' "$missing" >&2
    exit 1
  fi
done
