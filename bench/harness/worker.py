"""The program that a library's process runs: it answers the main process's requests."""

import gc
import math
import os
import sys
import time
import traceback
from multiprocessing.connection import Connection

from bench import libraries
from bench.harness.jobs import Array, Host, Job, Prepared, UnsupportedError


class Worker:
    """Each method is a request."""

    def __init__(self) -> None:
        self._prepared: Prepared | None = None

    def start(self, host: Host) -> str:
        version: str = libraries.load(host.library).start(host.threads)
        return version

    def prepare(self, job: Job, check: bool) -> tuple[Array | None, str, float]:
        """Makes the first call. Returns the values to check if asked, the note and the time."""
        prepared = job.prepare()
        begin = time.perf_counter()
        result = prepared.call()
        elapsed = time.perf_counter() - begin
        self._prepared = prepared
        return prepared.read(result) if check else None, prepared.note, elapsed

    def best_time(self, seconds: float) -> float:
        """Repeats the call for `seconds`, but at least once, and returns its shortest time."""
        assert self._prepared is not None
        call, clock = self._prepared.call, time.perf_counter
        best, end, deadline = math.inf, -math.inf, clock() + seconds
        gc.disable()
        try:
            while end < deadline:
                begin = clock()
                call()
                end = clock()
                best = min(best, end - begin)
        finally:
            gc.enable()
        return best

    def release(self) -> None:
        self._prepared = None

    def fma_limit(self, threads: int) -> float:
        """The most float32 operations that this many threads can do in a second."""
        from fastconv._fastconv import fma_loop  # Peers' processes never import fastconv.

        iterations, rates = 1000, list[float]()
        while len(rates) < 10:
            begin = time.perf_counter()
            operations = fma_loop(iterations, threads)
            elapsed = time.perf_counter() - begin
            if elapsed < 0.01:  # In so short a loop, waking the threads would distort the rate.
                iterations *= 2
            else:
                rates.append(operations / elapsed)
        return max(rates)


def serve(connection: Connection) -> None:
    worker = Worker()
    while True:
        try:
            method, arguments = connection.recv()
        except EOFError:
            return
        try:
            connection.send(("ok", getattr(worker, method)(*arguments)))
        except UnsupportedError as error:
            connection.send(("unsupported", str(error)))
        except Exception as error:  # Each library refuses with exceptions of its own.
            traceback.print_exc()
            connection.send(("failed", f"{type(error).__name__}: {' '.join(str(error).split())}"))


if __name__ == "__main__":
    # When a stopped process group loses its parent, the system sends it SIGHUP. With a group of
    # its own, a worker therefore ends even if the main process is killed.
    os.setpgid(0, 0)
    serve(Connection(int(sys.argv[1])))
