"""python -m fastconv.run, against python itself."""

import contextlib
import py_compile
import re
import textwrap

import numpy as np
import pytest
from PIL import Image

from support import ROOT
from support.processes import python

RUNNER = ("-m", "fastconv.run")
INTROSPECTION = """
    import sys, __main__
    print(sys.argv, sys.path, sorted(globals()), vars(__main__) is globals())
    print(__name__, __file__, __package__, __spec__ and __spec__.name, type(__loader__), __doc__)
    print(type(__builtins__))
"""


def write(path, source):
    path.parent.mkdir(exist_ok=True)
    path.write_text(textwrap.dedent(source))


def assert_runs_alike(folder, *command, flags=()):
    plain, switched = (
        python(*flags, *runner, *command, check=False, cwd=folder) for runner in ((), RUNNER)
    )
    assert plain.stdout or plain.stderr
    assert (switched.stdout, switched.stderr) == (plain.stdout, plain.stderr)
    assert switched.returncode == plain.returncode


@pytest.mark.parametrize(
    "target",
    [
        *([path] for path in ("app/tool.py", "./app/../app/tool.py", "link.py", "tool.pyc", "app")),
        ["."],
        ["-m", "app.tool"],
        ["-mapp"],
    ],
    ids=" ".join,
)
def test_a_program_sees_what_it_would_under_python(tmp_path, target):
    for name in ("app/tool.py", "app/__main__.py", "__main__.py"):
        write(tmp_path / name, INTROSPECTION)
    if target == ["link.py"]:
        with contextlib.suppress(OSError):  # Windows may ask for a privilege, and Wine makes none.
            (tmp_path / "link.py").symlink_to("app/tool.py")
        if not (tmp_path / "link.py").exists():
            pytest.skip("needs symbolic links")
    py_compile.compile(tmp_path / "app/tool.py", tmp_path / "tool.pyc")
    assert_runs_alike(tmp_path, *target, "--report", "--", "-m", "-h")


@pytest.mark.parametrize(
    "source",
    [
        "print(1); raise SystemExit(7)",
        "raise SystemExit('a message')",
        "def f(): 1 / 0\nf()",
        "def f(:",
        "raise KeyboardInterrupt",
        "import sys; sys.excepthook = lambda *e: print(e[2].tb_lineno); 1 / 0",
        "import atexit, pickle\nclass A: pass\natexit.register(lambda: print(pickle.dumps(A())))",
    ],
)
def test_a_program_ends_as_it_would_under_python(tmp_path, source):
    write(tmp_path / "program.py", source)
    assert_runs_alike(tmp_path, "program.py")


def test_a_module_fails_as_it_would_under_python(tmp_path):
    write(tmp_path / "program.py", "1 / 0")
    assert_runs_alike(tmp_path, "-m", "program")
    assert_runs_alike(tmp_path, "-m", "absent")


def test_multiprocessing(tmp_path):
    source = """
        import multiprocessing, numpy as np
        def total(n):
            return np.convolve(np.ones(n), np.ones(50)).sum()
        if __name__ == "__main__":
            for method in multiprocessing.get_all_start_methods():
                with multiprocessing.get_context(method).Pool(1) as pool:
                    print(pool.map(total, [10, 50_000]))
    """
    write(tmp_path / "program.py", source)
    assert_runs_alike(tmp_path, "program.py", flags=("-W", "ignore::DeprecationWarning"))


def test_the_report(tmp_path):
    source = """
        from numpy import convolve, ones
        convolve(ones(50_000), ones(50))
        convolve(ones(50_000, object), ones(50))
        convolve([1], [2]), convolve([3], [4])
        raise SystemExit(3)
    """
    write(tmp_path / "program.py", source)
    result = python(*RUNNER, "--report", tmp_path / "program.py", check=False)
    assert (result.returncode, result.stdout) == (3, "")
    assert re.search(r"numpy.convolve +1 +\d+\.\d+ +3\n", result.stderr)
    assert "2 declined: too small to gain" in result.stderr
    assert "1 declined: the data type" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name a script"),
        (["--report", "-m"], "name a script"),
        (["--fast", "x.py"], "unknown option --fast"),
        (["absent.py"], "can't open file"),
    ],
)
def test_bad_usage(arguments, message):
    result = python(*RUNNER, *arguments, check=False)
    assert result.returncode == 2
    assert message in result.stderr


def test_the_example_draws_the_same_picture_both_ways(tmp_path):
    example, pictures = ROOT / "examples/photo_pipeline.py", []
    assert "import fastconv" not in example.read_text()
    for runner in ((), (*RUNNER, "--report")):
        result = python(*runner, example, "--size", 200, cwd=tmp_path)
        with Image.open(tmp_path / "photo_pipeline.png") as picture:
            pictures.append(np.array(picture, int))
    assert re.search(r"scipy.signal.convolve +60 ", result.stderr)
    assert pictures[0].shape == (512, 3 * 512, 3)
    assert np.abs(pictures[0] - pictures[1]).max() <= 1
