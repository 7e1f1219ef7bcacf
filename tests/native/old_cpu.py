"""No illegal instruction on an old CPU. `make check-native` runs this; it needs qemu-user."""

import os
import platform
import sys
from pathlib import Path

import pytest

from fastconv import _fastconv
from support.processes import python_path, run_program

EVERY_KERNEL = """
from fastconv import _fastconv
from support import checks, layers, passes, routes
kinds = layers.Layer((5, 19), inputs=17, outputs=9), layers.Layer((5, 19), 3, 1, 1, groups=9)
for layer in kinds:
    for dtype in layers.DTYPES:
        checks.check_exact(layer, dtype=dtype)
arrays = layers.small_integers(kinds[0])
for name, algorithm in routes.EVERY_ROUTE:
    result = passes.run(kinds[0], name, arrays, algorithm=algorithm)
    checks.assert_close(result, passes.expected(kinds[0], name, arrays))
print(_fastconv.get_isa())
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="every aarch64 CPU has NEON")
def test_a_cpu_without_avx_gets_the_baseline_even_if_asked_for_more():
    command = "qemu-x86_64", "-cpu", "Nehalem", sys.executable, "-c", EVERY_KERNEL
    # NumPy's BLAS must be told, since the environment may hold it to the host's kernels.
    variables = {"FASTCONV_ISA": "avx2", "OPENBLAS_CORETYPE": "Nehalem"}
    finished = run_program(*command, **variables, PYTHONPATH=python_path(*sys.path))
    assert finished.stdout == "baseline\n"


def test_kernel_objects_share_no_code_with_the_rest():
    """Of a weak function the linker keeps one copy, which might be that for the widest set."""
    objects = Path(os.environ["FASTCONV_TEST_BUILD"]).glob("CMakeFiles/*_kernels.dir/**/*.o")
    tables = set()
    for path in objects:
        (table,) = run_program(
            "nm", "--defined-only", "--extern-only", "-C", path
        ).stdout.splitlines()
        tables.add(table.split()[-1])
        assert "_GLOBAL__sub_I" not in run_program("nm", path).stdout, "it runs code at import"
    assert tables >= {f"fastconv::{name}_kernels" for name in _fastconv.supported_isas()}
