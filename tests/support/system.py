"""What the tests ask of the operating system, and marks for those that ask what some lack."""

import contextlib
import ctypes
import gc
import mmap
import os
import signal
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

WINDOWS = sys.platform == "win32"

needs_fork = pytest.mark.skipif(WINDOWS, reason="needs fork")
needs_posix_signals = pytest.mark.skipif(WINDOWS, reason="needs POSIX signals")
needs_memory_cap = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's RLIMIT_AS")
needs_affinity = pytest.mark.skipif(
    not hasattr(psutil.Process, "cpu_affinity"), reason="needs CPU affinity"
)
needs_sched_affinity = pytest.mark.skipif(
    sys.platform != "linux", reason="needs Linux's sched_setaffinity"
)


def thread_count():
    return psutil.Process().num_threads()


def resident_bytes():
    return psutil.Process().memory_info().rss


def _peak_resident_bytes():
    if WINDOWS:
        return psutil.Process().memory_info().peak_wset
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024


def peak_growth(call):
    """How far the resident size rises during a call. For Linux and Windows."""
    if WINDOWS:  # The peak cannot be reset, so the resident size is brought up to it.
        _ballast = np.ones(max(_peak_resident_bytes() - resident_bytes(), 0), np.uint8)
    else:
        Path("/proc/self/clear_refs").write_text("5")
    before = resident_bytes()
    call()
    return _peak_resident_bytes() - before


@contextlib.contextmanager
def spare_memory(size):
    """Cap the address space at so many bytes more than are in use."""
    process = psutil.Process()
    before = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + size, before[1]))
    try:
        yield
    finally:
        process.rlimit(psutil.RLIMIT_AS, before)


def forbid_page(address):
    """Make any access to a page a crash."""
    page = ctypes.c_void_p(address), ctypes.c_size_t(mmap.PAGESIZE)
    if WINDOWS:
        no_access, before = 1, ctypes.c_uint32()
        assert ctypes.windll.kernel32.VirtualProtect(*page, no_access, ctypes.byref(before))
    else:
        assert ctypes.CDLL(None).mprotect(*page, 0) == 0


@contextlib.contextmanager
def after_cpu_seconds(seconds, action):
    """Have another thread act once the block has used so much CPU time, unless it has ended."""
    deadline, ended = time.process_time() + seconds, threading.Event()

    def watch():
        while not ended.wait(0.002):
            if time.process_time() >= deadline:
                action()
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()


@contextlib.contextmanager
def interrupted_after(cpu_seconds, handler=signal.default_int_handler):
    """Raise the signal of Ctrl-C in the block."""
    before = signal.signal(signal.SIGINT, handler)
    gc.disable()  # Hypothesis has a callback in each collection, where an exception would be lost.
    try:
        with after_cpu_seconds(cpu_seconds, lambda: signal.raise_signal(signal.SIGINT)):
            yield
    finally:
        gc.enable()
        signal.signal(signal.SIGINT, before)


def press_ctrl_c():
    """Have the system interrupt this process. On Windows, only one with a console to itself."""
    if WINDOWS:
        kernel = ctypes.windll.kernel32
        assert kernel.GetConsoleProcessList(ctypes.byref(ctypes.c_uint32()), 1) == 1
        assert kernel.SetConsoleCtrlHandler(None, False)  # Its parent may have had it ignored.
        assert kernel.GenerateConsoleCtrlEvent(signal.CTRL_C_EVENT, 0)
    else:
        os.kill(os.getpid(), signal.SIGINT)


needs_long_doubles = pytest.mark.skipif(
    np.dtype(np.longdouble).itemsize == 8, reason="needs long doubles that are no doubles"
)
