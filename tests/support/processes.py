"""Running other programs, and tests that change, fork or end their process."""

import functools
import os
import subprocess
import sys
from pathlib import Path

from support import TESTS

# Only a guard against a hang, on however loaded a machine.
TIMEOUT_SECONDS = 240


def run_program(*command, check=True, input=None, cwd=None, **variables):
    """Run a command with further environment variables. If `check`, it must succeed."""
    result = subprocess.run(
        [*map(str, command)],
        env=os.environ | variables,
        input=input,
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
        # On Windows it gets a console of its own, since Ctrl-C reaches all who share one.
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


python = functools.partial(run_program, sys.executable)


def python_path(*folders):
    """A PYTHONPATH under which a new interpreter finds this package and `folders`."""
    return os.pathsep.join(map(str, filter(None, [TESTS, *folders, os.environ.get("PYTHONPATH")])))


def isolated(test):
    """Run a test's body in a new interpreter, which must exit cleanly and print no error."""

    @functools.wraps(test)
    def start(**parameters):
        path = Path(test.__code__.co_filename)
        code = (
            f"import support.machines, {path.stem}; support.machines.apply_tuning(); "
            f"{path.stem}.{test.__name__}.__wrapped__(**{parameters!r})"
        )
        flags = "-X", "faulthandler", "-W", "ignore::DeprecationWarning"
        # NumPy's own threads would be counted as ours.
        variables = {"PYTHONPATH": python_path(path.parent), "OPENBLAS_NUM_THREADS": "1"}
        assert python(*flags, "-c", code, **variables).stderr == ""

    return start
