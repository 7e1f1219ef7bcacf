"""How many CPUs this process may really use: its affinity and its container's quota."""

import os
import re
from collections.abc import Iterator

from .._fastconv import allowed_cpus, cpus_behind_openmp_pin

# Paths are plain strings, since importing pathlib would add a fifth to the package's import time.
MOUNTS = "/proc/self/mountinfo"
CGROUP_MEMBERSHIP = "/proc/self/cgroup"


def usable_cpus(mounts: str = MOUNTS, membership: str = CGROUP_MEMBERSHIP) -> int:
    """The smaller of the CPU affinity and the tightest cgroup quota, rounded up."""
    if hasattr(os, "sched_getaffinity"):
        affinity = len(os.sched_getaffinity(0).union(cpus_behind_openmp_pin()))
    else:
        affinity = len(allowed_cpus()) or os.cpu_count() or 1
    quotas = (_quota(directory) for directory in _cgroup_directories(mounts, membership))
    return min([affinity, *filter(None, quotas)])


def _cgroup_directories(mounts: str, membership: str) -> Iterator[str]:
    """The process's cgroups and those of their ancestors in sight, any of which may set a limit."""
    for line in _read(membership).split("\n"):
        controllers, _, name = line.partition(":")[2].partition(":")
        if not name or (controllers and "cpu" not in controllers.split(",")):
            continue
        parts = _parts(name)
        found = list(_cpu_mounts(mounts, "cgroup" if controllers else "cgroup2"))
        # A mount shows the hierarchy from its root down, and in a container that is not the top.
        paths = [
            [point, *parts[len(root) :]]
            for root, point in found
            if parts[: len(root)] == root and ".." not in parts[len(root) :]
        ]
        # If the name is from another namespace, the container's own cgroup is the best guess.
        for path in paths or [[point] for _, point in found]:
            yield from ("/".join(path[: depth + 1]) for depth in range(len(path)))


def _cpu_mounts(mounts: str, filesystem: str) -> Iterator[tuple[list[str], str]]:
    """The root and mount point of each mount that may hold quotas. The format is in proc(5)."""
    for line in _read(mounts).split("\n"):
        mount, _, source = line.partition(" - ")
        kind, options = source.partition(" ")[0], source.rpartition(" ")[2].split(",")
        if kind == filesystem and (kind == "cgroup2" or "cpu" in options):
            root, point = map(_unescape, mount.split(" ")[3:5])
            yield _parts(root), point


def _parts(path: str) -> list[str]:
    return [part for part in path.split("/") if part]


def _unescape(path: str) -> str:
    """The list of mounts has white space and backslashes in octal."""
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), path)


def _quota(directory: str) -> int | None:
    words = _read(f"{directory}/cpu.max").split() or [
        _read(f"{directory}/cpu.cfs_quota_us"),
        _read(f"{directory}/cpu.cfs_period_us"),
    ]
    try:
        quota, period = map(int, words)
    except ValueError:  # "max", or no such cgroup
        return None
    return -(-quota // period) if quota > 0 and period > 0 else None


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""
