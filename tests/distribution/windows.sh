#!/usr/bin/env bash
# Cross-builds the Windows wheel, installs it in a Windows Python under Wine, and runs the demo and
# the tests there. Any arguments go to pytest.
source "$(dirname "$0")/common.sh"

need wine "Debian's wine and wine64"
cross_build win-64 llvm-openmp

# NumPy needs Windows 10, and Microsoft's C library in place of Wine's. Wine would offer to download
# .NET and a browser unless they are turned off.
export WINEPREFIX=$work/wine WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,mshtml="
export WINEPATH=Z:$prefix/Library/bin
[[ -d $WINEPREFIX ]] || winecfg -v win10
random_library=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
if [[ ! -f $random_library ]]; then
  python -m ziglang cc --target=x86_64-windows-gnu -O2 -s -shared -o "$random_library" \
    "$checkout/tests/distribution/wine/bcryptprimitives.c"
fi
cp "$checkout/tests/distribution/wine/sitecustomize.py" "$prefix/Lib"

# Python under Wine cannot use a file as a standard stream, so all three are pipes.
windows_python() {
  true | wine "$prefix/python.exe" "$@" 2>&1 | cat
}

# This machine's pip fetches, since it knows how to reach the index.
fetch() {
  python -m pip install --quiet --disable-pip-version-check --no-compile --upgrade \
    --platform win_amd64 --only-binary :all: --target "$@"
}

if [[ ! $work/fetched -nt $checkout/pyproject.toml ]]; then
  # It does not see that pytest and pandas need colorama and tzdata on Windows.
  fetch "$prefix/Lib/site-packages" "${wheel}[test]" pip colorama tzdata
  fetch "$work/oldest" --requirement="$checkout"/tests/distribution/{oldest-numpy,requirements}.txt
  touch "$work/fetched"
fi

cd "$checkout"
windows_python -m pip install --quiet --no-index --no-deps --force-reinstall "Z:$wheel"
windows_python -c 'import fastconv; fastconv.show_config()'
windows_python -m fastconv --batch 1
# If a test hangs, the stacks say where.
windows_python -m pytest -q -o cache_dir="Z:$work/pytest" -o faulthandler_timeout=240 "$@"

if (($# == 0)); then
  # Before version 2, NumPy's default integer has 32 bits on Windows. Zarr's plugin needs 2.
  PYTHONPATH=Z:$work/oldest windows_python -m pytest -q -p no:cacheprovider -p no:zarr \
    -m "not thorough" tests/api tests/numerics tests/planner tests/process
fi
