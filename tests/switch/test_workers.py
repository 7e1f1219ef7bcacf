"""The switch in other processes: FASTCONV_ACCELERATE, pools of every kind, and their threads."""

import multiprocessing
import re
import tempfile
import textwrap
from pathlib import Path

import pytest

from support.processes import python

RUNNER = ("-m", "fastconv.run")
UNSET = {"FASTCONV_NUM_THREADS": "", "OMP_NUM_THREADS": "", "FASTCONV_ACCELERATE": ""}
WORK = """
import numpy as np
from scipy import ndimage

def work(_=None):
    np.convolve(np.ones(100_000), np.ones(50))
    np.convolve([1], [2])
    return float(ndimage.uniform_filter(np.ones((99, 99)))[0, 0])
"""
POOLS = {
    method: f"""
        import multiprocessing
        with multiprocessing.get_context({method!r}).Pool(2) as pool:
            print(sum(pool.map(work, range(3))))
    """
    for method in multiprocessing.get_all_start_methods()
} | {
    "joblib": """
        import joblib
        print(sum(joblib.Parallel(2)(joblib.delayed(work)() for _ in range(3))))
    """,
    "dask": """
        from dask.distributed import Client
        options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
        with Client(n_workers=1, **options) as client:
            print(sum(client.gather(client.map(work, range(3)))))
    """,
}


def program(folder, functions, main):
    path = folder / "program.py"
    body = textwrap.indent(textwrap.dedent(main), "    ")
    path.write_text(f"{functions}\nif __name__ == '__main__':\n{body}")
    return path


def is_switched(*modules):
    tests = [f"hasattr({name}.convolve, '_fastconv_stand_in')" for name in modules]
    return f"import {', '.join(modules)}; print({', '.join(tests)})"


@pytest.mark.parametrize("pool", POOLS)
def test_workers_are_switched_checked_and_counted(pool, tmp_path):
    # A fork server's socket goes there too, and its path must be short.
    with tempfile.TemporaryDirectory() as scratch:
        result = python(*RUNNER, "--check", program(tmp_path, WORK, POOLS[pool]), TMPDIR=scratch)
        assert not list(Path(scratch).glob("fastconv-*"))
    assert result.stdout == "3.0\n"
    assert re.search(r"numpy.convolve +3 +[\d.]+ +3 +[\d.]+ +0\n    3 declined", result.stderr)
    assert re.search(r"uniform_filter +3 ", result.stderr)
    assert re.search(r"were [\d.]+% of the run's .* its processes.$", result.stderr)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("1", "True True"),
        (" SciPy ", "False True"),
        ("numpy, scipy", "True True"),
        ("0", "False False"),
        ("", "False False"),
    ],
)
def test_the_variable_switches_any_process(value, expected):
    result = python("-c", is_switched("numpy", "scipy.ndimage"), FASTCONV_ACCELERATE=value)
    assert (result.stdout.strip(), result.stderr) == (expected, "")


@pytest.mark.parametrize(
    "first",
    [
        "fastconv",
        "fastconv.compat.scipy.ndimage",
        "fastconv._operations",
        "scipy.signal",
        "skimage.filters",
    ],
)
def test_any_import_may_come_first(first):
    result = python(
        "-c", f"import {first}; " + is_switched("numpy", "scipy.signal"), FASTCONV_ACCELERATE="1"
    )
    assert (result.stdout, result.stderr) == ("True True\n", "")


def test_nothing_is_loaded_before_it_is_needed():
    code = "import sys; print([m for m in sys.modules if '_fastconv_h' in m or m == 'numpy'])"
    assert python("-c", code, FASTCONV_ACCELERATE="").stdout == "[]\n"
    assert python("-c", code, FASTCONV_ACCELERATE="1").stdout == "['_fastconv_hook']\n"


def test_a_bad_value_or_a_broken_package_stops_nothing(tmp_path):
    code = is_switched("numpy")
    result = python("-W", "error", "-c", code, FASTCONV_ACCELERATE="yes")
    assert (result.stdout, "ignoring FASTCONV_ACCELERATE='yes'" in result.stderr) == (
        "False\n",
        True,
    )
    code = "import sys; sys.modules['fastconv._fastconv'] = None; " + code
    result = python("-W", "error", "-c", code, FASTCONV_ACCELERATE="1")
    assert (result.stdout, result.stderr.count("the switch stays off")) == ("False\n", 1)


@pytest.mark.parametrize("value", ["", "1"])
def test_the_runner_lets_a_program_set_its_own_variables(value, tmp_path):
    main = """
        import os, sys
        assert "numpy" not in sys.modules
        os.environ["OMP_NUM_THREADS"] = "7"
        import numpy, fastconv
        print(fastconv.get_num_threads(), hasattr(numpy.convolve, "_fastconv_stand_in"))
    """
    result = python(
        *RUNNER, "--report", program(tmp_path, "", main), **UNSET | {"FASTCONV_ACCELERATE": value}
    )
    assert result.stdout == "7 True\n"


def test_accelerate_leaves_the_environment_alone():
    code = (
        "import os, fastconv; e = dict(os.environ); fastconv.accelerate(); assert e == os.environ"
    )
    python("-c", code)


COUNT_THREADS = """
import sys, numpy as np, psutil, scipy.signal, scipy.ndimage, fastconv

def threads():
    return {thread.id for thread in psutil.Process().threads()}

def new_threads(chosen=None):
    fastconv._fastconv.set_default_num_threads(2)  # The machine may have one CPU.
    fastconv.set_num_threads(chosen)
    image, before = np.ones((900, 900)), threads()
    np.convolve(image.ravel(), np.ones(50))
    scipy.signal.convolve2d(image, np.ones((5, 5)))
    scipy.signal.fftconvolve(image, np.ones((30, 30)))
    scipy.ndimage.gaussian_filter(image, 2), scipy.ndimage.uniform_filter(image)
    return len(threads() - before)
"""


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
@pytest.mark.parametrize(("variable", "expected"), [("", "0 2 1"), ("2", "1 2 1")])
def test_a_worker_uses_one_thread_unless_it_is_told_otherwise(method, variable, expected, tmp_path):
    main = f"""
        import multiprocessing
        with multiprocessing.get_context({method!r}).Pool(1, maxtasksperchild=1) as pool:
            print(pool.apply(new_threads), pool.apply(new_threads, [3]), end=" ")
        print(new_threads())
    """
    variables = UNSET | {"FASTCONV_NUM_THREADS": variable, "OPENBLAS_NUM_THREADS": "1"}
    assert (
        python(*RUNNER, program(tmp_path, COUNT_THREADS, main), **variables).stdout.strip()
        == expected
    )
