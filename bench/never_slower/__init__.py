"""Times random calls with and without the switch, and prints the worst ratios."""

import argparse
import math
import time
import warnings
from typing import NamedTuple

from bench.never_slower.calls import KINDS, Call, draw

# A call may take this many times the original's time, and this much longer again.
FACTOR, ALLOWANCE_SECONDS = 1.25, 3e-6
_TURN_SECONDS = 2e-3
# Noise only ever adds time, so a call that seems slow is timed again, up to this often.
_ROUNDS = 4


class Timing(NamedTuple):
    """The best times of one call."""

    text: str
    original: float
    switched: float
    is_taken: bool

    @property
    def excess(self) -> float:
        """Above 1, the call is slower than is allowed."""
        return self.switched / (FACTOR * self.original + ALLOWANCE_SECONDS)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--calls", type=int, default=2000, help="(%(default)s)")
    add("--seed", type=int, default=0, help="of the first call, and the others count on (0)")
    add("--kind", nargs="+", choices=KINDS, default=list(KINDS), help="(all that are installed)")
    add("--worst", type=int, default=15, help="how many to print (%(default)s)")


def run(options: argparse.Namespace) -> int:
    timings = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for seed in range(options.seed, options.seed + options.calls):
            if call := draw(seed, options.kind):
                timings.append(_time(call))
    timings.sort(key=lambda timing: -timing.excess)
    print("| Of the allowed time | Original, µs | Switched, µs | Taken | Call |")
    print("|--:|--:|--:|---|---|")
    for timing in timings[: options.worst]:
        times = f"{timing.original * 1e6:,.1f} | {timing.switched * 1e6:,.1f}"
        taken = "yes" if timing.is_taken else "no"
        print(f"| {timing.excess:.2f} | {times} | {taken} | {timing.text} |")
    gains = [math.log(timing.original / timing.switched) for timing in timings if timing.is_taken]
    slow = sum(timing.excess > 1 for timing in timings)
    mean = math.exp(sum(gains) / max(len(gains), 1))
    print(f"\n{len(timings)} calls, {slow} slower than allowed.")
    print(f"The {len(gains)} that were taken ran at {mean:.2f}x.")
    return int(slow > 0)


def _time(call: Call) -> Timing:
    import fastconv  # Peers' processes never import fastconv.

    timing = Timing(call.text, math.inf, math.inf, False)
    for _ in range(_ROUNDS):
        original = min(timing.original, _best(call))
        with fastconv.accelerate(call.library) as switch:
            switched = min(timing.switched, _best(call))
        timing = Timing(call.text, original, switched, bool(switch.taken))
        if timing.excess <= 1:
            break
    return timing


def _best(call: Call) -> float:
    """The first call makes the plan, so there are at least two."""
    best, count, end = math.inf, 0, time.perf_counter() + _TURN_SECONDS
    while count < 2 or time.perf_counter() < end:
        start = time.perf_counter()
        call.run()
        best, count = min(best, time.perf_counter() - start), count + 1
    return best
