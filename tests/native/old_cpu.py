"""No illegal instruction on an old CPU. `make check-native` runs this; it needs qemu-user."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from fastconv import _fastconv
from isolation import TIMEOUT_SECONDS

EVERY_KERNEL = """
import layers, numpy
from fastconv import _fastconv
kinds = layers.Layer((5, 19), inputs=17, outputs=9), layers.Layer((5, 19), 3, 1, 1, groups=9)
for layer in kinds:
    for dtype in layers.DTYPES:
        layers.check_exact(layer, dtype=dtype)
arrays = layers.small_integers(kinds[0])
for name in layers.PASSES:
    result = layers.run(kinds[0], name, arrays, algorithm="winograd")
    assert numpy.array_equal(result.round(1), layers.expected(kinds[0], name, arrays))
print(_fastconv.get_isa())
"""


def output_of(*command, **variables):
    result = subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.skipif(platform.machine() != "x86_64", reason="every aarch64 CPU has NEON")
def test_a_cpu_without_avx_gets_the_baseline_even_if_asked_for_more():
    paths = os.pathsep.join([str(Path(__file__).parent.parent), *filter(None, sys.path)])
    command = "qemu-x86_64", "-cpu", "Nehalem", sys.executable, "-c", EVERY_KERNEL
    assert output_of(*command, FASTCONV_ISA="avx2", PYTHONPATH=paths) == "baseline\n"


def test_kernel_objects_share_no_code_with_the_rest():
    """Of a weak function the linker keeps one copy, which might be that for the widest set."""
    objects = Path(os.environ["FASTCONV_TEST_BUILD"]).glob("CMakeFiles/*_kernels.dir/**/*.o")
    tables = set()
    for path in objects:
        (table,) = output_of("nm", "--defined-only", "--extern-only", "-C", path).splitlines()
        tables.add(table.split()[-1])
        assert "_GLOBAL__sub_I" not in output_of("nm", path), "it runs code at import"
    assert tables >= {f"fastconv::{name}_kernels" for name in _fastconv.supported_isas()}
