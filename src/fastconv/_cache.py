"""How a dict of plans stays bounded."""

from collections.abc import Hashable
from typing import TypeVar

_Key = TypeVar("_Key", bound=Hashable)
_Value = TypeVar("_Value")

# Enough for every pass of a network over hundreds of input sizes. An entry takes about 4 KiB,
# whatever its shapes, so a full cache takes about 35 MiB.
CACHE_ENTRIES = 8192


def remember(cache: dict[_Key, _Value], key: _Key, value: _Value) -> _Value:
    """Add an entry, and evict an arbitrary one if the cache is full.

    Evicting the oldest would make every call miss in a loop just longer than the cache. A random
    choice also needs no bookkeeping on a hit. Listing the keys and popping one are each atomic, so
    there is no lock for a fork or a signal handler to find held. Threads that race overfill the
    cache by one entry each, until the next miss.
    """
    while len(cache) >= CACHE_ENTRIES and (keys := list(cache)):
        cache.pop(keys[hash(key) % len(keys)], None)
    cache[key] = value
    return value
