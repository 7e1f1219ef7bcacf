"""The thread count and the instruction set, and the environment variables behind them."""

import os
import warnings
from collections.abc import Mapping
from typing import SupportsIndex

import numpy as np

from . import _fastconv
from ._problem.arguments import integer, plain
from ._runtime.cpu_count import usable_cpus
from ._version import __version__

_THREAD_VARIABLES = ("FASTCONV_NUM_THREADS", "OMP_NUM_THREADS")


def set_num_threads(n: SupportsIndex | None) -> None:
    """Set the most threads that a call may use, for the whole process. None restores the default.

    The default is FASTCONV_NUM_THREADS, else OMP_NUM_THREADS, else the smaller of the CPU affinity
    and the cgroup quota, as they were at import. Results do not depend on the count.

    Raises:
        ValueError: `n` is not from 1 to 1,024.
        TypeError: `n` is neither an integer nor None.

    Example:
        >>> import fastconv
        >>> fastconv.set_num_threads(1)
        >>> fastconv.get_num_threads()
        1
        >>> fastconv.set_num_threads(None)
    """
    _fastconv.set_num_threads(0 if n is None else integer(plain(n), "n", 1, _fastconv.MAX_THREADS))


def get_num_threads() -> int:
    """Return the most threads that a call may use.

    Example:
        >>> import fastconv
        >>> fastconv.get_num_threads() >= 1
        True
    """
    return _fastconv.get_num_threads()


def has_chosen_threads() -> bool:
    """Whether the program or its environment has set the thread count."""
    return _NAMED_THREADS is not None or _fastconv.has_chosen_threads()


def show_config() -> None:
    """Print the versions, instruction sets, threads and cache sizes in use.

    Example:
        >>> import fastconv
        >>> fastconv.show_config()  # doctest: +ELLIPSIS
        fastconv  ...
        isa       ...
        threads   ...
    """
    import platform  # It takes milliseconds to import, and only this function needs it.

    caches = enumerate(_fastconv.cache_sizes(), start=1)
    rows = {
        "fastconv": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "platform": f"{platform.system()} {platform.machine()}",
        "compiler": _fastconv.compiler,
        "isa": f"{_fastconv.get_isa()} (supported: {', '.join(_fastconv.supported_isas())})",
        "threads": f"{get_num_threads()} (usable CPUs: {usable_cpus()})",
        "caches": ", ".join(f"L{level} {size // 1024} KiB" for level, size in caches),
    }
    for name, value in rows.items():
        print(f"{name:<9} {value}")
    for name in (*_THREAD_VARIABLES, "FASTCONV_ISA"):
        if name in os.environ:
            print(f"{name}={os.environ[name]}")


def named_threads(environment: Mapping[str, str]) -> int | None:
    """The thread count that the environment asks for, if any."""
    for name in _THREAD_VARIABLES:
        value = environment.get(name, "").strip()
        if not value:
            continue
        try:
            # OpenMP allows a count for each level of nesting.
            count = int(value.split(",")[0] if name == "OMP_NUM_THREADS" else value)
        except ValueError:
            count = 0
        if 1 <= count <= _fastconv.MAX_THREADS:
            return count
        _warn_ignored(name, value, f"an integer from 1 to {_fastconv.MAX_THREADS}")
    return None


def isa_cap(environment: Mapping[str, str], supported: list[str]) -> str | None:
    """The instruction set that FASTCONV_ISA holds this CPU to, if any."""
    value = environment.get("FASTCONV_ISA", "").strip()
    if value.lower() in supported:
        return value.lower()
    # A known set that this CPU lacks caps nothing: it is wider, or for another architecture.
    if value and value.lower() not in _fastconv.INSTRUCTION_SETS:
        _warn_ignored("FASTCONV_ISA", value, "one of " + ", ".join(_fastconv.INSTRUCTION_SETS))
    return None


def _warn_ignored(name: str, value: str, expected: str) -> None:
    warnings.warn(f"ignoring {name}={value!r}: it must be {expected}", RuntimeWarning, stacklevel=3)


_NAMED_THREADS = named_threads(os.environ)
_fastconv.set_default_num_threads(_NAMED_THREADS or min(usable_cpus(), _fastconv.MAX_THREADS))
if _cap := isa_cap(os.environ, _fastconv.supported_isas()):
    _fastconv.set_isa(_cap)
