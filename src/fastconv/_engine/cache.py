"""The one cache of plans, which the native functions, the signals and PyTorch's layers share."""

from collections.abc import Hashable
from typing import Any, TypeVar

_Value = TypeVar("_Value")

# Enough for every pass of a network over hundreds of input sizes. An entry takes 3 to 5 KiB,
# whatever its shapes, so a full cache takes under 48 MiB.
CACHE_ENTRIES = 8192
# Listing the keys takes as long as a plan, so this many victims are drawn at once.
_DRAWN_TOGETHER = 64

plans: dict[Hashable, Any] = {}
_victims: list[Hashable] = []


def remember(key: Hashable, value: _Value, size: int = 1) -> _Value:
    """Add an entry, and evict an arbitrary one if the cache is full.

    For an entry of `size` times the usual one, the cache is full that much sooner.

    Evicting the oldest would make every call miss in a loop just longer than the cache. A random
    choice also needs no bookkeeping on a hit. Each step is atomic, so there is no lock for a fork
    or a signal handler to find held. Threads that race overfill the cache by one entry each, until
    the next miss.
    """
    while len(plans) >= CACHE_ENTRIES // size:
        try:
            plans.pop(_victims.pop(), None)
        except IndexError:
            keys = list(plans) or [None]
            _victims.extend(keys[hash((key, n)) % len(keys)] for n in range(_DRAWN_TOGETHER))
    plans[key] = value
    return value
