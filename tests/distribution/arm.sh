#!/usr/bin/env bash
# Cross-builds the wheel for Linux on Arm, reads its tiles' assembly, installs it in an Arm Python
# under qemu-user, and runs the demo and the tests there. Any arguments go to pytest.
source "$(dirname "$0")/common.sh"

need qemu-aarch64 "Debian's qemu-user"
need aarch64-linux-gnu-g++ "Debian's g++-aarch64-linux-gnu"
cross_build linux-aarch64 sysroot_linux-aarch64=2.28 libstdcxx
cd "$checkout"

# Zig's compiler is Clang, as is Apple's. Released Linux wheels are built by GCC.
cmake -S . -B "$work/gcc" -G Ninja --log-level=WARNING -DFASTCONV_PYTHON=OFF \
  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DFASTCONV_WERROR="$WERROR"
cmake --build "$work/gcc" --target neon_kernels
python tests/distribution/neon_tiles.py "$work/build" "$work/gcc"

# The script gives its own name as the interpreter's, so that tests can start further Pythons. The
# Cortex-A72 has the first version of the architecture, which is all that the wheel may assume.
arm_python=$prefix/bin/emulated-python
cat > "$arm_python" << END
#!/bin/sh
exec qemu-aarch64 -cpu cortex-a72 -L "$prefix/aarch64-conda-linux-gnu/sysroot" -0 "\$0" \\
  "$prefix/bin/python" "\$@"
END
chmod +x "$arm_python"

# This machine's pip installs, since it is many times as fast.
install() {
  python -m pip install --quiet --disable-pip-version-check --upgrade --only-binary :all: \
    --platform=manylinux{2014,_2_{17..28}}_aarch64 \
    --target "$("$arm_python" -c 'import sysconfig; print(sysconfig.get_path("platlib"))')" "$@"
}

if [[ ! $work/fetched -nt pyproject.toml ]]; then
  install "${wheel}[test]"
  touch "$work/fetched"
fi
install --no-deps "$wheel"

"$arm_python" -c 'import fastconv; fastconv.show_config()'
"$arm_python" -m fastconv --batch 1
# Debian 12's qemu aborts if the child of a threaded process starts a thread.
forks=(
  process/test_threads.py::test_fork_during_the_call_of_another_thread
  process/test_threads.py::test_a_signal_handler_may_fork_during_a_call
  switch/test_accelerate.py::test_a_fork_while_another_thread_is_switching
  switch/test_workers.py::test_a_worker_uses_one_thread_unless_it_is_told_otherwise\[{-0,2-1}" 2 1-fork]"
)
"$arm_python" -m pytest -q -o cache_dir="$work/pytest" -m "not thorough" \
  "${forks[@]/#/--deselect=tests/}" "$@"
