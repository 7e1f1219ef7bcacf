"""`accelerate`, and the object that it returns."""

from collections import Counter

from _fastconv_hook import MODULES

from .._problem.arguments import choice, plain
from . import tally
from .library import Library, Request

_LIBRARIES = {name: Library(name) for name in MODULES}


class Switch:
    """A switch that is on until `undo` is called, or its `with` block ends.

    Example:
        >>> import numpy as np
        >>> import fastconv
        >>> switch = fastconv.accelerate("numpy")
        >>> tiny = np.convolve([1, 2], [3, 4])
        >>> switch.undo()
        >>> switch
        <fastconv switch for numpy: off, 0 calls taken, 1 declined>
    """

    def __init__(self, libraries: tuple[str, ...]) -> None:
        self._libraries = libraries
        self._start = tally.read(libraries)
        self._end: tally.Reading | None = None

    @property
    def taken(self) -> Counter[str]:
        """How many calls of each function ran on fastconv while this switch was on."""
        return self._reading().taken

    @property
    def declined(self) -> Counter[str]:
        """How many calls of each function went to the original while this switch was on."""
        return self._reading().declined

    @property
    def mismatched(self) -> Counter[str]:
        """How many calls of each function `check` has found to break the promise."""
        return self._reading().mismatched

    def undo(self) -> None:
        """Turn this switch off. The originals come back once no other is on."""
        for name in self._libraries:
            _LIBRARIES[name].remove(self)
        self._end = self._end or tally.read(self._libraries)

    def __enter__(self) -> "Switch":
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()

    def __repr__(self) -> str:
        return (
            f"<fastconv switch for {', '.join(self._libraries)}: {'off' if self._end else 'on'}, "
            f"{self.taken.total()} calls taken, {self.declined.total()} declined>"
        )

    def _reading(self) -> tally.Reading:
        return (self._end or tally.read(self._libraries)).since(self._start)


def accelerate(*libraries: str, algorithm: str = "auto", check: bool = False) -> Switch:
    """Make other libraries' own convolutions and filters run on fastconv, in the whole process.

    `libraries` are "numpy", "scipy", "astropy" and "torch", and none means all. One that is not yet
    imported is switched when it is. A name bound earlier by `from ... import` keeps the original,
    and a call that fastconv cannot do, or would do more slowly, goes to the original.

    `algorithm="direct"` rules out Winograd, and any FFT that the caller did not name.

    With `check`, the original also runs on every call that is taken, and the program gets its
    result. A result of fastconv's that is not the same answer gives a RuntimeWarning.

    The result has `undo()` and the counts `taken`, `declined` and `mismatched`, and works in a
    `with` statement.

    Raises:
        ValueError: For an unknown library or algorithm.
        TypeError: If one of those is not a string, or `check` not a bool.
        RuntimeError: If a library that was named is too old to be switched.

    Example:
        >>> import numpy as np
        >>> import fastconv
        >>> with fastconv.accelerate("numpy") as switch:
        ...     smooth = np.convolve(np.ones(100_000), np.full(50, 0.02), "same")
        >>> switch.taken
        Counter({'numpy.convolve': 1})
    """
    named = tuple(
        dict.fromkeys(choice(plain(name), "library", tuple(MODULES)) for name in libraries)
    )
    algorithm = choice(plain(algorithm), "algorithm", ("auto", "direct"))
    if not isinstance(plain(check), bool):
        raise TypeError(f"check must be True or False, got {check!r}")
    return turn_on(named, algorithm, bool(check), required=bool(named))


def turn_on(libraries: tuple[str, ...], algorithm: str, check: bool, required: bool) -> Switch:
    """`accelerate`, for arguments that have been checked."""
    libraries = libraries or tuple(MODULES)
    switch = Switch(libraries)
    try:
        for name in libraries:
            _LIBRARIES[name].add(switch, Request(algorithm, check), required)
    except BaseException:
        switch.undo()
        raise
    return switch
