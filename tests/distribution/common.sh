# What the checks in this folder share. The Makefile puts the build tools on the PATH.
set -euo pipefail
# The tests start many Pythons, and under an emulator each would spend most of its time compiling.
unset PYTHONPATH PYTHONDONTWRITEBYTECODE

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

MOST_WHEEL_BYTES=3000000

# need COMMAND WHAT_TO_INSTALL
need() {
  command -v "$1" > /dev/null || { echo "This check needs $1: install $2" >&2; exit 1; }
}

# check_size WHEEL
check_size() {
  local bytes
  bytes=$(wc -c < "$1")
  echo "${1##*/}: $bytes bytes"
  if ((bytes >= MOST_WHEEL_BYTES)); then
    echo "The wheel must be under $MOST_WHEEL_BYTES bytes" >&2
    exit 1
  fi
}

# cross_build PLATFORM [ARGUMENT...]
# Builds a wheel with Zig for one of conda's platforms, and checks its size. Sets `work` to a folder
# that lasts from one run to the next, `prefix` to conda-forge's Python for that platform, which
# micromamba creates with the further arguments, and `wheel` to the wheel.
cross_build() {
  local platform=$1 version abi system target tag suffix headers options=()
  shift
  version=$(python -c 'import sysconfig; print(sysconfig.get_python_version())')
  abi=${version/./}
  work=$checkout/build/cross/$platform
  prefix=$work/python
  headers=$prefix/include/python$version
  case $platform in
    win-64)
      system=Windows target=x86_64-windows-gnu tag=win_amd64 suffix=cp$abi-win_amd64.pyd
      headers=$prefix/include
      options=(-Ccmake.define.Python_LIBRARY="$prefix/libs/python$abi.lib")
      ;;
    linux-aarch64)
      system=Linux target=aarch64-linux-gnu.2.28 tag=manylinux_2_28_aarch64
      suffix=cpython-$abi-aarch64-linux-gnu.so
      # glibc ends a thread with GCC's unwinder, and Zig's own would crash on its frames.
      options=(-Ccmake.define.CMAKE_MODULE_LINKER_FLAGS="$prefix/lib/libgcc_s.so.1")
      ;;
    osx-arm64)
      system=Darwin target=aarch64-macos.13.3 tag=macosx_13_0_arm64 suffix=cpython-$abi-darwin.so
      ;;
    osx-64)
      system=Darwin target=x86_64-macos.13.3 tag=macosx_13_0_x86_64 suffix=cpython-$abi-darwin.so
      ;;
  esac

  if [[ ! -f $headers/Python.h ]]; then
    need micromamba "it as https://mamba.readthedocs.io describes"
    CONDA_OVERRIDE_GLIBC=2.28 CONDA_OVERRIDE_OSX=13.3 micromamba create --yes --quiet \
      --prefix "$prefix" --platform "$platform" --override-channels --channel conda-forge \
      "python=$version" "$@"
  fi

  rm -f "$work"/*.whl
  # With this macro, a standard header brings in as few others as it can, so that a file fails if it
  # does not include what it uses.
  options+=(-Ccmake.define.CMAKE_CXX_FLAGS_INIT=-D_LIBCPP_REMOVE_TRANSITIVE_INCLUDES)
  python -m build --wheel --no-isolation --outdir "$work" \
    -Cbuild-dir="$work/build" -Cwheel.tags="cp$abi-cp$abi-$tag" -Cinstall.strip=false \
    -Ccmake.toolchain-file="$checkout/cmake/zig.cmake" \
    -Ccmake.define.FASTCONV_ZIG_TARGET="$target" \
    -Ccmake.define.CMAKE_SYSTEM_NAME="$system" \
    -Ccmake.define.PYBIND11_USE_CROSSCOMPILING=ON -Ccmake.define.PYTHON_IS_DEBUG=OFF \
    -Ccmake.define.PYTHON_MODULE_EXTENSION=".$suffix" -Ccmake.define.PYTHON_MODULE_DEBUG_POSTFIX= \
    -Ccmake.define.Python_INCLUDE_DIR="$headers" \
    -Ccmake.define.FASTCONV_WERROR="${WERROR:-OFF}" "${options[@]}" "$checkout"
  wheel=$(echo "$work"/*.whl)
  check_size "$wheel"
}
