"""Thread counts, container limits, environment variables and what importing does."""

import os
import subprocess
import sys

import numpy as np
import pytest

import fastconv
from fastconv import _fastconv
from fastconv._cpu_count import usable_cpus
from fastconv._settings import default_threads, isa_cap


def python(code, **variables):
    result = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result


def test_set_and_restore_the_thread_count():
    default = fastconv.get_num_threads()
    fastconv.set_num_threads(np.int64(default + 1))
    assert fastconv.get_num_threads() == default + 1
    fastconv.set_num_threads(None)
    assert fastconv.get_num_threads() == default


@pytest.mark.parametrize(
    ("environment", "threads"),
    [
        ({"FASTCONV_NUM_THREADS": "5", "OMP_NUM_THREADS": "3"}, 5),
        ({"FASTCONV_NUM_THREADS": "", "OMP_NUM_THREADS": " 3 "}, 3),
        ({"OMP_NUM_THREADS": "6,2"}, 6),
        ({}, usable_cpus()),
    ],
)
def test_default_thread_count(environment, threads):
    assert default_threads(environment) == threads


@pytest.mark.parametrize("value", ["many", "0", "-2", "1.5", "99999"])
def test_a_bad_thread_count_warns_and_falls_back(value):
    with pytest.warns(RuntimeWarning, match=f"ignoring FASTCONV_NUM_THREADS='{value}'"):
        assert default_threads({"FASTCONV_NUM_THREADS": value, "OMP_NUM_THREADS": "3"}) == 3


@pytest.mark.parametrize(
    ("membership", "files", "cpus"),
    [
        ("", {}, 16),
        ("0::/", {"cpu.max": "max 100000"}, 16),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "1000 100000"}, 1),
        ("0::/", {"cpu.max": "6400000 100000"}, 16),
        ("0::/", {"cpu.max": "1 0"}, 16),
        ("0::/a/b", {"a/cpu.max": "200000 100000", "a/b/cpu.max": "400000 100000"}, 2),
        ("0::/a", {"other/cpu.max": "100000 100000"}, 16),
        ("0::/outside/the/container", {"cpu.max": "400000 100000"}, 4),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 16),
        ("3:cpu:/host", {"cpu/cpu.cfs_quota_us": "500", "cpu/cpu.cfs_period_us": "100"}, 5),
        (
            "4:memory:/b\n3:cpu,cpuacct:/a",
            {"cpu,cpuacct/a/cpu.cfs_quota_us": "600", "cpu,cpuacct/a/cpu.cfs_period_us": "100"},
            6,
        ),
    ],
)
def test_affinity_and_cgroup_quota(membership, files, cpus, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(16)), raising=False)
    for name, text in {**files, "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert usable_cpus(str(tmp_path), str(tmp_path / "membership")) == cpus


@pytest.mark.parametrize(
    ("value", "cap"), [("", None), ("baseline", "baseline"), ("AVX2", "avx2"), ("avx512", None)]
)
def test_isa_cap(value, cap):
    assert isa_cap({"FASTCONV_ISA": value}, ["baseline", "avx2"]) == cap


def test_a_bad_isa_warns_and_falls_back():
    with pytest.warns(RuntimeWarning, match="ignoring FASTCONV_ISA='sse9'"):
        assert isa_cap({"FASTCONV_ISA": "sse9"}, ["baseline", "avx2"]) is None


def test_the_environment_is_read_at_import():
    code = "from fastconv import _fastconv as core; print(core.get_num_threads(), core.get_isa())"
    result = python(code, FASTCONV_NUM_THREADS="5", FASTCONV_ISA="baseline")
    assert result.stdout.split() == ["5", "baseline"]


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_import_starts_no_thread_and_loads_no_other_library():
    code = """
import os, sys, numpy
threads, modules = len(os.listdir("/proc/self/task")), set(sys.modules)
import fastconv
added = {name.partition(".")[0] for name in set(sys.modules) - modules}
print(len(os.listdir("/proc/self/task")) - threads, *(added - sys.stdlib_module_names - {"numpy"}))
"""
    assert python(code).stdout.split() == ["0", "fastconv"]


def test_show_config(capsys):
    fastconv.set_num_threads(11)
    assert fastconv.show_config() is None
    printed = capsys.readouterr().out
    for fact in (fastconv.__version__, _fastconv.get_isa(), _fastconv.compiler, "threads   11"):
        assert fact in printed
