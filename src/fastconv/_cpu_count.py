"""How many CPUs this process may really use: its affinity and its container's quota."""

import os
from collections.abc import Iterator

from ._fastconv import cpus_behind_openmp_pin

# Plain strings, since pathlib would be a fifth of the time that importing the package takes.
CGROUP_ROOT = "/sys/fs/cgroup"
CGROUP_MEMBERSHIP = "/proc/self/cgroup"


def usable_cpus(root: str = CGROUP_ROOT, membership: str = CGROUP_MEMBERSHIP) -> int:
    """The smaller of the CPU affinity and the tightest cgroup quota, rounded up."""
    if hasattr(os, "sched_getaffinity"):
        affinity = len(os.sched_getaffinity(0).union(cpus_behind_openmp_pin()))
    else:
        affinity = os.cpu_count() or 1
    quotas = (_quota(directory) for directory in _cgroup_directories(root, membership))
    return min([affinity, *filter(None, quotas)])


def _cgroup_directories(root: str, membership: str) -> Iterator[str]:
    """The process's cgroups and their ancestors, any of which may set a limit.

    A container often has its own cgroup mounted as the root, so the roots are always tried.
    """
    yield from (root, f"{root}/cpu", f"{root}/cpu,cpuacct")
    for line in _read(membership).splitlines():
        _, _, rest = line.partition(":")
        controllers, _, name = rest.partition(":")
        if controllers and "cpu" not in controllers.split(","):
            continue
        mounts = {f"{root}/{controllers}", f"{root}/cpu"} if controllers else {root}  # v1, else v2
        parts = [part for part in name.split("/") if part]
        if ".." not in parts:
            for depth in range(len(parts) + 1):
                yield from ("/".join([mount, *parts[:depth]]) for mount in mounts)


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
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""
