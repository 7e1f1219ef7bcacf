"""The counts of a worker process, in a file that the runner reads for its report.

A pool may kill its workers, so nothing can wait for their exit. The file is mapped into memory,
which makes a count as cheap as an addition.
"""

import contextlib
import itertools
import mmap
import os
import struct
import tempfile
from collections.abc import Iterator

# The count, and the text of what it counts.
_RECORD = struct.Struct("q248s")
_RECORDS = 1024
_WORDS = _RECORD.size // 8


class Ledger:
    """Calls that find no room, or no folder because the runner has ended, go uncounted."""

    def __init__(self, folder: str) -> None:
        self.process = os.getpid()
        self._places: dict[tuple[str, ...], int] = {}
        self._next = itertools.count()
        self._memory = mmap.mmap(-1, _RECORDS * _RECORD.size)
        with contextlib.suppress(OSError), open(tempfile.mkstemp(dir=folder)[0], "r+b") as file:
            file.write(self._memory)
            file.flush()
            self._memory = mmap.mmap(file.fileno(), 0)
        self._words = memoryview(self._memory).cast("q")

    def add(self, key: tuple[str, ...], amount: int) -> None:
        if (place := self._places.get(key)) is None:
            place = self._places[key] = next(self._next)
            if place < _RECORDS:
                _RECORD.pack_into(self._memory, place * _RECORD.size, 0, "\t".join(key).encode())
        if place < _RECORDS:
            self._words[place * _WORDS] += amount


def entries_in(folder: str) -> Iterator[tuple[list[str], int]]:
    """Each key of each ledger, with its count."""
    for name in os.listdir(folder):
        with open(os.path.join(folder, name), "rb") as file:
            content = file.read()
        for count, text in _RECORD.iter_unpack(
            content[: len(content) // _RECORD.size * _RECORD.size]
        ):
            if count:
                yield text.rstrip(b"\0").decode(errors="replace").split("\t"), count
