"""How many CPUs this process may really use: its affinity and its container's quota."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

CGROUP_ROOT = Path("/sys/fs/cgroup")
CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")


def usable_cpus(root: Path = CGROUP_ROOT, membership: Path = CGROUP_MEMBERSHIP) -> int:
    """The smaller of the CPU affinity and the tightest cgroup quota, rounded up."""
    if hasattr(os, "sched_getaffinity"):
        affinity = len(os.sched_getaffinity(0))
    else:
        affinity = os.cpu_count() or 1
    quotas = (_quota(directory) for directory in _cgroup_directories(root, membership))
    return min([affinity, *filter(None, quotas)])


def _cgroup_directories(root: Path, membership: Path) -> Iterator[Path]:
    """The process's cgroups and their ancestors, any of which may set a limit.

    A container often has its own cgroup mounted as the root, so the roots are always tried.
    """
    yield from (root, root / "cpu", root / "cpu,cpuacct")
    for line in _read(membership).splitlines():
        _, _, rest = line.partition(":")
        controllers, _, name = rest.partition(":")
        if controllers and "cpu" not in controllers.split(","):
            continue
        mounts = {root / controllers, root / "cpu"} if controllers else {root}  # v1, else v2
        group = PurePosixPath(name.lstrip("/"))
        if ".." not in group.parts:
            yield from (mount / path for mount in mounts for path in (group, *group.parents))


def _quota(directory: Path) -> int | None:
    words = _read(directory / "cpu.max").split() or [
        _read(directory / "cpu.cfs_quota_us"),
        _read(directory / "cpu.cfs_period_us"),
    ]
    try:
        quota, period = map(int, words)
    except ValueError:  # "max", or no such cgroup
        return None
    return -(-quota // period) if quota > 0 and period > 0 else None


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
