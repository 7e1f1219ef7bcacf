"""Makes the clock tick under Wine as it does on Windows, where Dask waits for it to stand still."""

import functools
import time

TICK_SECONDS = 1 / 64


def in_whole_ticks(clock):
    return clock() // TICK_SECONDS * TICK_SECONDS


# A partial, like the built-in function and unlike a lambda, does not become a method of a class.
time.time = functools.partial(in_whole_ticks, time.time)
