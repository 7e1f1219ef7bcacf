"""The counts of calls. They only ever grow, and a switch reports the difference of two readings.

So a call costs the same however many switches are on. No count is lost between threads, yet there
is no lock to pay for or for a fork to find held.
"""

import operator
import os
from collections import Counter, defaultdict
from itertools import count
from threading import get_ident
from typing import Any, NamedTuple

import _fastconv_hook as hook


class Tally:
    """The calls of one function."""

    __slots__ = ("mismatched", "name", "nanoseconds", "original_nanoseconds", "reasons", "taken")

    def __init__(self, name: str) -> None:
        self.name = name
        # Each thread adds to entries of its own.
        self.taken: defaultdict[int, int] = defaultdict(int)
        self.nanoseconds: defaultdict[int, int] = defaultdict(int)
        self.original_nanoseconds: defaultdict[int, int] = defaultdict(int)
        self.mismatched: defaultdict[int, int] = defaultdict(int)
        # Declining has to be quicker still, and advancing a count is one indivisible step.
        self.reasons: defaultdict[str, count[int]] = defaultdict(count)

    def take(self, nanoseconds: int) -> None:
        """Count a call that ran on fastconv for this long."""
        thread = get_ident()
        self.taken[thread] += 1
        self.nanoseconds[thread] += nanoseconds
        if hook.ledger_folder:
            _enter(("taken", self.name), 1)
            _enter(("nanoseconds", self.name), nanoseconds)

    def compare(self, original_nanoseconds: int, agrees: bool) -> None:
        """Note what the original made of a call that was taken."""
        thread = get_ident()
        self.original_nanoseconds[thread] += original_nanoseconds
        self.mismatched[thread] += not agrees
        if hook.ledger_folder:
            _enter(("original_nanoseconds", self.name), original_nanoseconds)
            _enter(("mismatched", self.name), not agrees)

    def decline(self, reason: str) -> None:
        """Count a call that went to the original. Reasons are few: none may hold a shape."""
        next(self.reasons[reason])
        if hook.ledger_folder:
            _enter(("reasons", self.name, reason), 1)


class Reading(NamedTuple):
    """The counts at one moment, or between two, by the function's name."""

    taken: Counter[str]
    nanoseconds: Counter[str]
    original_nanoseconds: Counter[str]
    mismatched: Counter[str]
    reasons: Counter[tuple[str, str]]  # by name and reason

    def since(self, earlier: "Reading") -> "Reading":
        return Reading._make(map(operator.sub, self, earlier))

    @property
    def declined(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for (name, _), calls in self.reasons.items():
            counts[name] += calls
        return counts


_tallies: dict[str, Tally] = {}
_ledger: Any = None


def _enter(key: tuple[str, ...], amount: int) -> None:
    """Add to a field of the runner's Reading, from one of the program's workers."""
    global _ledger
    if _ledger is None or _ledger.process != os.getpid():
        from .ledger import Ledger

        _ledger = Ledger(hook.ledger_folder or "")
    _ledger.add(key, amount)


def tally_of(name: str) -> Tally:
    """The one tally for a name such as "numpy.convolve", whose first word is its library's."""
    return _tallies.setdefault(name, Tally(name))


def read(libraries: tuple[str, ...]) -> Reading:
    """The counts so far. Each table is copied in one step, since other threads add to it."""
    reading = Reading._make(Counter() for _ in Reading._fields)
    for name, tally in _tallies.copy().items():
        if name.partition(".")[0] in libraries:
            for field in Reading._fields[:-1]:
                getattr(reading, field)[name] = sum(getattr(tally, field).copy().values())
            for reason, calls in tally.reasons.copy().items():
                # Only its text, "count(7)", shows a count's value without advancing it.
                reading.reasons[name, reason] = int(repr(calls)[len("count(") : -1])
    return reading
