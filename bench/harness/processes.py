"""Runs each library in a process of its own.

A process is stopped except while it answers a request. Otherwise its idle threads would spin and
slow down the library that is being timed.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import IO, Any

from bench import UsageError
from bench.harness.jobs import Host

# These keep freed results in the heap. Otherwise every call would get fresh pages from the system,
# and the page faults could take longer than the call's own work.
_KEEP_HEAP = {"MALLOC_MMAP_THRESHOLD_": "1073741824", "MALLOC_TRIM_THRESHOLD_": "4294967296"}
_IMPORT_TIMEOUT = 180.0


class RequestError(Exception):
    """Why a contender has no time; `status` becomes that of its `Measurement`."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(message)
        self.status = status


class _Process:
    def __init__(self, host: Host, log: IO[bytes]) -> None:
        self._connection, theirs = multiprocessing.Pipe()
        root = str(Path(__file__).resolve().parents[2])
        environment = {name: value for name, value in os.environ.items() if name not in _KEEP_HEAP}
        environment |= _KEEP_HEAP if host.keeps_heap else {}
        environment["OPENBLAS_NUM_THREADS"] = "1"  # NumPy's BLAS threads would only spin.
        environment |= dict(host.environment)
        environment["OMP_NUM_THREADS"] = str(host.threads)
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [root, os.getenv("PYTHONPATH")]))
        with theirs:
            self._child = subprocess.Popen(
                [sys.executable, "-m", "bench.harness.worker", str(theirs.fileno())],
                env=environment,
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    def request(self, method: str, arguments: tuple[Any, ...], timeout: float) -> Any:
        self._child.send_signal(signal.SIGCONT)
        try:
            self._connection.send((method, arguments))
            if not self._connection.poll(timeout):
                self.close()
                raise RequestError("timeout", f"no answer in {timeout:g} s")
            status, value = self._connection.recv()
        except (EOFError, OSError) as error:
            self.close()
            raise RequestError("crashed", f"exit status {self._child.returncode}") from error
        self._child.send_signal(signal.SIGSTOP)
        if status != "ok":
            raise RequestError(status, value)
        return value

    def close(self) -> None:
        self._child.kill()
        self._child.wait()
        self._connection.close()


class Processes:
    """Starts each host when it is first needed, and again after a crash."""

    def __init__(self, log: IO[bytes], timeout: float) -> None:
        if not hasattr(signal, "SIGSTOP"):
            raise UsageError("the harness stops idle processes, which needs Linux or macOS")
        self.versions: dict[str, str] = {}
        self._log = log
        self._timeout = timeout
        self._running: dict[Host, _Process] = {}

    def start(self, host: Host) -> None:
        if host in self._running and self._running[host].alive:
            return
        process = self._running[host] = _Process(host, self._log)
        try:
            self.versions[host.library] = process.request("start", (host,), _IMPORT_TIMEOUT)
        except RequestError as error:
            raise UsageError(f"cannot start {host.library}: {error}") from error

    def request(self, host: Host, method: str, *arguments: Any, seconds: float = 0.0) -> Any:
        """Calls a method of the host's `Worker`; `seconds` is how long it is meant to take."""
        self.start(host)
        return self._running[host].request(method, arguments, self._timeout + seconds)

    def close(self) -> None:
        for process in self._running.values():
            process.close()
