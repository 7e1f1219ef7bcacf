"""Tests that change, fork or end their process, and so get a new one."""

import functools
import os
import subprocess
import sys
from pathlib import Path

import pytest

# Only a guard against a hang, on however loaded a machine.
TIMEOUT_SECONDS = 240

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def isolated(test):
    """Run a test's body in a new interpreter, which must exit cleanly and print no error."""

    @functools.wraps(test)
    def start(**parameters):
        module = test.__module__
        code = f"import {module}; {module}.{test.__name__}.__wrapped__(**{parameters!r})"
        paths = filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])
        # NumPy's own threads would be counted as ours.
        variables = {"PYTHONPATH": os.pathsep.join(paths), "OPENBLAS_NUM_THREADS": "1"}
        result = subprocess.run(
            [sys.executable, "-X", "faulthandler", "-W", "ignore::DeprecationWarning", "-c", code],
            env=os.environ | variables,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
        assert (result.returncode, result.stderr) == (0, ""), result.stderr

    return start


def status(name):
    """A number from /proc/self/status; sizes are in bytes."""
    fields = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    number, *unit = fields[name].split()
    return int(number) * (1024 if unit else 1)
