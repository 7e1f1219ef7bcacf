"""Thread counts, container limits, environment variables and what importing does."""

import os

import numpy as np
import pytest

import fastconv
from fastconv import _fastconv
from fastconv._runtime.cpu_count import usable_cpus
from fastconv._settings import isa_cap, named_threads
from support.processes import python
from support.system import WINDOWS, needs_affinity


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
        ({}, None),
    ],
)
def test_default_thread_count(environment, threads):
    assert named_threads(environment) == threads


@pytest.mark.parametrize("value", ["many", "0", "-2", "1.5", "99999"])
def test_a_bad_thread_count_warns_and_falls_back(value):
    with pytest.warns(RuntimeWarning, match=f"ignoring FASTCONV_NUM_THREADS='{value}'"):
        assert named_threads({"FASTCONV_NUM_THREADS": value, "OMP_NUM_THREADS": "3"}) == 3


def v1(directory, quota):
    return {f"{directory}/cpu.cfs_quota_us": str(quota), f"{directory}/cpu.cfs_period_us": "100"}


# Mounts, each as its root, its mount point, its type and its options.
V2 = [("/", "", "cgroup2", "rw")]
V1 = [("/", "cpuset", "cgroup", "rw,cpuset"), ("/", "cpu", "cgroup", "rw,cpu,cpuacct")]
V1_CONTAINER = [("/docker/id", "cpu", "cgroup", "rw,cpu")]
V2_CONTAINER = [("/pods/id", "", "cgroup2", "rw")]


@pytest.mark.skipif(WINDOWS, reason="needs cgroups, whose names are no file names on Windows")
@pytest.mark.parametrize(
    ("mounts", "membership", "files", "cpus"),
    [
        ([], "", {}, 16),
        (V2, "0::/", {"cpu.max": "max 100000"}, 16),
        (V2, "0::/", {"cpu.max": "250000 100000"}, 3),
        (V2, "0::/", {"cpu.max": "1000 100000"}, 1),
        (V2, "0::/", {"cpu.max": "6400000 100000"}, 16),
        (V2, "0::/", {"cpu.max": "1 0"}, 16),
        (V2, "0::/a/b", {"a/cpu.max": "200000 100000", "a/b/cpu.max": "400000 100000"}, 2),
        (V2, "0::/a", {"other/cpu.max": "100000 100000"}, 16),
        (V2, "0::/outside/the/container", {"cpu.max": "400000 100000"}, 4),
        (V2, "0::/../outside", {"cpu.max": "400000 100000"}, 4),
        (V2_CONTAINER, "0::/pods/id/job", {"job/cpu.max": "300 100"}, 3),
        (V1, "3:cpu:/", v1("cpu", -1), 16),
        (V1, "3:cpu:/host", v1("cpu", 500), 5),
        (V1, "4:memory:/b\n3:cpu,cpuacct:/a", v1("cpu/a", 600) | v1("cpu/b", 100), 6),
        (V1 + V2, "3:cpu:/a\n0::/", v1("cpu/a", 600) | v1("cpuset/a", 100), 6),
        (V1_CONTAINER, "3:cpu:/docker/id", v1("cpu", 400) | v1("cpu/docker", 100), 4),
        (V1_CONTAINER, "3:cpu:/docker/id/job", v1("cpu", 400) | v1("cpu/job", 200), 2),
        (V1_CONTAINER, "3:cpu:/docker/id/job", v1("cpu", 200) | v1("cpu/job", 400), 2),
        (V1_CONTAINER, "3:cpu:/docker/id2/job", v1("cpu/job", 100), 16),
        ([*V1, ("/b", "other", "cgroup", "cpu")], "3:cpu:/a", v1("other", 100), 16),
        ([(r"/a\040b", r"c\040d", "cgroup", "cpu")], "3:cpu:/a b/e:f", v1("c d/e:f", 700), 7),
    ],
)
def test_affinity_and_cgroup_quota(mounts, membership, files, cpus, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(16)), raising=False)
    top = str(tmp_path).replace(" ", r"\040")
    table = "\n".join(
        f"37 36 0:33 {root} {top}/{point} rw shared:9 - {kind} cgroup {options}"
        for root, point, kind, options in [("/", "", "tmpfs", "rw"), *mounts]
    )
    for name, text in {**files, "mounts": table, "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert usable_cpus(str(tmp_path / "mounts"), str(tmp_path / "membership")) == cpus


@pytest.mark.parametrize(
    ("value", "cap"), [("", None), ("baseline", "baseline"), ("AVX2", "avx2"), ("avx512", None)]
)
def test_isa_cap(value, cap):
    assert isa_cap({"FASTCONV_ISA": value}, ["baseline", "avx2"]) == cap


def test_a_bad_isa_warns_and_falls_back():
    with pytest.warns(RuntimeWarning, match="ignoring FASTCONV_ISA='sse9'"):
        assert isa_cap({"FASTCONV_ISA": "sse9"}, ["baseline", "avx2"]) is None


@needs_affinity
def test_the_affinity_is_read_at_import():
    code = """
import psutil
process = psutil.Process()
last = max(process.cpu_affinity())
process.cpu_affinity([last])
from fastconv import _fastconv as core
print(core.get_num_threads(), core.allowed_cpus() == [last])
"""
    result = python("-c", code, FASTCONV_NUM_THREADS="", OMP_NUM_THREADS="")
    assert result.stdout.split() == ["1", "True"]


def test_the_environment_is_read_at_import():
    code = "from fastconv import _fastconv as core; print(core.get_num_threads(), core.get_isa())"
    result = python("-c", code, FASTCONV_NUM_THREADS="5", FASTCONV_ISA="baseline")
    assert result.stdout.split() == ["5", "baseline"]


def test_import_starts_no_thread_and_loads_no_other_library():
    code = """
import psutil, sys, numpy
threads, modules = psutil.Process().num_threads(), set(sys.modules)
import fastconv
added = {name.partition(".")[0] for name in set(sys.modules) - modules}
print(psutil.Process().num_threads() - threads, *(added - sys.stdlib_module_names - {"numpy"}))
"""
    assert sorted(python("-c", code).stdout.split()) == ["0", "_fastconv_hook", "fastconv"]


def test_show_config(capsys):
    fastconv.set_num_threads(11)
    assert fastconv.show_config() is None
    printed = capsys.readouterr().out
    for fact in (fastconv.__version__, _fastconv.get_isa(), _fastconv.compiler, "threads   11"):
        assert fact in printed
