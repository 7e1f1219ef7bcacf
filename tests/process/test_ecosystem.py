"""fastconv beside its neighbours: threadpoolctl, the debugger and free-threaded Python."""

import json
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import fastconv
from fastconv import _fastconv
from support.processes import python


def printed(*arguments):
    return python("-W", "error", *arguments).stdout


def ours(pools):
    (pool,) = (pool for pool in pools if pool["user_api"] == "fastconv")
    return pool


def test_threadpool_info_describes_the_pool():
    fastconv.set_num_threads(7)
    pool = ours(threadpool_info())
    assert (pool["num_threads"], pool["version"]) == (7, fastconv.__version__)
    assert Path(pool["filepath"]).samefile(_fastconv.__file__)


@pytest.mark.parametrize("chosen", [None, 5])
def test_limits_nest_and_are_restored(chosen):
    fastconv.set_num_threads(chosen)
    before = fastconv.get_num_threads()
    x, w = np.ones((8, 56, 56, 64), "f"), np.ones((3, 3, 64, 64), "f")
    with threadpool_limits(3):
        assert fastconv.explain(fastconv.conv, x, w).threads == 3
        with threadpool_limits(1):
            assert fastconv.explain(fastconv.conv, x, w).threads == 1
        assert fastconv.explain(fastconv.conv, x, w).threads == 3
    assert fastconv.get_num_threads() == before


def test_the_default_outlives_a_limit():
    default = fastconv.get_num_threads()
    fastconv.set_num_threads(default + 1)
    with pytest.raises(KeyError), threadpool_limits(default + 2):
        raise KeyError
    assert fastconv.get_num_threads() == default + 1
    fastconv.set_num_threads(None)
    assert fastconv.get_num_threads() == default


@pytest.mark.parametrize(
    ("limits", "threads"),
    [({"blas": 1}, 5), ({"fastconv": np.int64(2)}, 2), ({"fastconv": 2**40}, 1024)],
)
def test_limits_by_library(limits, threads):
    fastconv.set_num_threads(5)
    with threadpool_limits(limits):
        assert fastconv.get_num_threads() == threads


@pytest.mark.parametrize(
    "imports",
    [
        "import fastconv, threadpoolctl",
        "import threadpoolctl; threadpoolctl.threadpool_info(); import fastconv",
        "import fastconv, importlib.util as u; u.find_spec('threadpoolctl'); import threadpoolctl",
    ],
)
def test_either_may_be_imported_first(imports):
    code = f"""{imports}
with threadpoolctl.threadpool_limits(37, user_api="fastconv"):
    print(fastconv.get_num_threads(), type(threadpoolctl.__loader__).__name__)
"""
    assert printed("-c", code).split() == ["37", "SourceFileLoader"]


def test_the_command_line_of_threadpoolctl():
    pools = json.loads(printed("-m", "threadpoolctl", "-i", "fastconv"))
    assert ours(pools)["version"] == fastconv.__version__


def test_import_under_the_debugger(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("import os, fastconv; print('imported', flush=True); os._exit(0)")
    result = python("-m", "pdb", "-c", "continue", script, input="quit\n")
    assert "imported" in result.stdout.splitlines(), result.stderr


@pytest.mark.parametrize(
    "change",
    [
        "del __spec__",
        "__spec__ = 'no name'",
        "del __spec__; __getattr__ = lambda name: 1 / 0",
        "del sys.modules['__main__']",
        "sys.modules['__main__'] = None",
        "sys.modules['__main__'] = object()",
    ],
)
def test_import_with_an_odd_main_module(change):
    code = f"""import sys; {change}
import fastconv, threadpoolctl
print(*(pool["user_api"] for pool in threadpoolctl.threadpool_info()))
"""
    assert "fastconv" in printed("-c", code).split()


def test_a_missing_threadpoolctl_is_still_missing():
    code = "import fastconv, importlib.util as u, sys; sys.path.clear(); "
    assert printed("-c", code + "print(u.find_spec('threadpoolctl'))").strip() == "None"


def test_a_threadpoolctl_without_register_is_left_alone(tmp_path):
    (tmp_path / "threadpoolctl.py").write_text("__version__ = '3.1.0'")
    code = "import fastconv, sys; sys.path.insert(0, sys.argv[1]); import threadpoolctl as t; "
    assert printed("-c", code + "print(t.__version__)", tmp_path).strip() == "3.1.0"


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="Python has a GIL")
def test_import_leaves_the_gil_off():
    # -E, since PYTHON_GIL=0 would keep it off whatever the extension declares.
    assert printed("-E", "-c", "import fastconv, sys; print(sys._is_gil_enabled())") == "False\n"
