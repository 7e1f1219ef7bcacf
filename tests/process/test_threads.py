"""The pool inside someone else's process: forks, exits, idleness and floating-point modes."""

import bisect
import ctypes
import ctypes.util
import os
import platform
import signal
import sys
import threading
import time

import numpy as np
import pytest

import fastconv
from support.layers import Layer, normal
from support.machines import MACHINES, tuned
from support.passes import bind, plan
from support.processes import TIMEOUT_SECONDS, isolated, python
from support.routes import EVERY_ROUTE
from support.system import (
    WINDOWS,
    interrupted_after,
    needs_fork,
    needs_posix_signals,
    needs_sched_affinity,
    thread_count,
)

pytestmark = pytest.mark.unsanitized

LAYER = Layer((23, 29), inputs=37, outputs=41, batch=3)


def threaded_calls(arrays=None):
    fastconv.set_num_threads(3)
    arrays = arrays or normal(LAYER)
    calls = [bind(LAYER, name, arrays, algorithm=algorithm) for name, algorithm in EVERY_ROUTE]
    assert all(plan(call).threads > 1 for call in calls)
    return calls


def results(calls):
    return [call().tobytes() for call in calls]


def keep_calling(calls):
    """Start a daemon thread that is nearly always inside a call."""
    started = threading.Event()

    def work():
        while True:
            results(calls)
            started.set()

    threading.Thread(target=work, daemon=True).start()
    assert started.wait(TIMEOUT_SECONDS)


def endless_call():
    signal_and_filter = np.broadcast_to(np.float32(1), (1, 2**22, 1)), np.ones((2**20, 1, 1), "f")
    return fastconv.conv(*signal_and_filter, algorithm="direct")


@pytest.mark.parametrize("machine", MACHINES)
def test_the_calls_of_these_tests_are_threaded_on_every_machine(machine):
    with tuned(**MACHINES[machine]):
        assert max(plan(call).threads for call in threaded_calls()) == 3


@isolated
def test_a_call_on_another_thread_goes_on_without_the_interpreter_lock():
    fastconv.set_num_threads(1)
    x, w = np.ones((1, 2**22, 1), "f"), np.ones((2**13, 1, 1), "f")
    out = np.zeros(fastconv.conv_output_shape(x.shape, w.shape), "f")
    sys.setswitchinterval(TIMEOUT_SECONDS)
    threading.Thread(target=fastconv.conv, args=(x, w), kwargs={"out": out}, daemon=True).start()
    while not out[0, 0, 0]:
        time.sleep(0.001)
    # Without a sleep, this thread keeps the lock. It waits for several checks for Ctrl-C to fall
    # due, and then for a further part of the result. The whole would take an emulator minutes.
    start = time.monotonic()
    while time.monotonic() < start + 0.25:
        pass
    places = range(out.size)
    done = bisect.bisect(places, False, key=lambda place: not out[0, place, 0])
    while not out[0, min(done + out.size // 32, places[-1]), 0]:
        assert time.monotonic() < start + TIMEOUT_SECONDS / 4


@pytest.mark.parametrize("start", ["import", pytest.param("fork", marks=needs_fork)])
def test_the_main_thread_is_found_from_any_other(start):
    code = f"""
import importlib, numpy as np, os, signal, threading
def interrupted():
    import fastconv
    signal.signal(signal.SIGINT, lambda *_: os._exit(0))
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    x, w = (np.broadcast_to(np.float32(1), shape) for shape in ((1, 2**25, 1), (2**24, 1, 1)))
    fastconv.conv(x, w, algorithm="direct")
def elsewhere():
    import fastconv
    if {start == "fork"}:
        os._exit(os.waitpid(child, 0)[1] != 0) if (child := os.fork()) else interrupted()
thread = threading.Thread(target=elsewhere)
thread.start()
thread.join()
interrupted()
"""
    python("-c", code)


@needs_posix_signals
@isolated
def test_workers_leave_signals_to_the_program():
    results(threaded_calls())
    assert not signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(0.05)
    assert signal.sigwait({signal.SIGTERM}) == signal.SIGTERM


@needs_sched_affinity
@pytest.mark.parametrize("given", ["all", "one", "one-later"])
@pytest.mark.parametrize("first", ["openmp", "fastconv"])
def test_an_openmp_runtime_that_pins_the_main_thread_takes_no_cpus_away(first, given):
    cpus = os.sched_getaffinity(0)
    runtime = ctypes.util.find_library("gomp")
    if runtime is None or len(cpus) < 2:
        pytest.skip("needs GCC's OpenMP runtime and two CPUs")
    wanted = cpus if given == "all" else {max(cpus)}
    code = f"""
import ctypes, itertools, os, time
attempts = itertools.count()
os.sched_setaffinity(0, {wanted if given == "one" else cpus})
{"import fastconv" if first == "fastconv" else ""}
ctypes.CDLL({runtime!r})
assert len(os.sched_getaffinity(0)) == 1
{f"os.sched_setaffinity(0, {wanted})" if given == "one-later" else ""}
import fastconv, numpy as np
from fastconv._runtime.cpu_count import usable_cpus
assert usable_cpus("none", "none") == {len(wanted)}
fastconv.set_num_threads(2)
others = set(os.listdir("/proc/self/task"))  # An emulator has threads of its own.
for _ in range(20):
    fastconv.conv(np.ones((2, 28, 28, 32), "f"), np.ones((3, 3, 32, 32), "f"))
(worker,) = map(int, set(os.listdir("/proc/self/task")) - others)
# A worker narrows its affinity for a moment when it leaves the caller's CPU.
while os.sched_getaffinity(worker) != {wanted}:
    assert next(attempts) < 1000
    time.sleep(0.01)
"""
    python("-c", code, OMP_PROC_BIND="true", OPENBLAS_NUM_THREADS="1")


@isolated
def test_exit_with_daemon_threads_in_calls():
    class SlowToGo:
        """Lets the threads ask for Python's lock while the interpreter is shutting down."""

        def __del__(self, clock=time.monotonic):
            # By then, Windows refuses to sleep and Python 3.15 to wait for a lock.
            end = clock() + 0.2
            while clock() < end:
                pass

    calls = threaded_calls()
    threading.Thread(target=endless_call, daemon=True).start()
    for _ in range(3):
        keep_calling(calls)
    sys.modules["__main__"].slow_to_go = SlowToGo()


@needs_fork
@isolated
def test_fork_during_the_call_of_another_thread():
    calls = threaded_calls()
    wanted = results(calls)
    keep_calling(calls)
    for _ in range(10):
        time.sleep(0.003)
        if (child := os.fork()) == 0:
            signal.alarm(TIMEOUT_SECONDS // 2)
            try:
                os._exit(0 if results(calls) == wanted and thread_count() == 3 else 1)
            finally:
                os._exit(2)
        assert os.waitpid(child, 0)[1] == 0


@isolated
def test_a_signal_handler_may_call_during_a_call():
    calls = threaded_calls()
    wanted, outcomes = results(calls), []

    def handle(*_):
        outcomes.append(results(calls))
        raise KeyboardInterrupt

    with interrupted_after(0.2, handle), pytest.raises(KeyboardInterrupt):
        endless_call()
    assert outcomes == [wanted]
    assert results(calls) == wanted


@needs_fork
@isolated
def test_a_signal_handler_may_fork_during_a_call():
    calls = threaded_calls()
    wanted, parent, outcomes = results(calls), os.getpid(), []

    def handle(*_):
        if (child := os.fork()) != 0:
            outcomes.append(os.waitpid(child, 0)[1] == 0)
        else:
            signal.alarm(TIMEOUT_SECONDS // 2)
        raise KeyboardInterrupt

    signal.signal(signal.SIGVTALRM, handle)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
    with pytest.raises(KeyboardInterrupt):
        endless_call()
    assert results(calls) == wanted
    assert outcomes == [True] * (os.getpid() == parent)


@isolated
def test_idle_workers_use_no_cpu():
    others = thread_count()
    results(threaded_calls())
    assert thread_count() == others + 2
    time.sleep(0.1)
    before = time.process_time()
    time.sleep(1)  # Long enough that one tick of Windows' clock, 16 ms, is within the bound.
    assert time.process_time() - before < 0.025


@needs_sched_affinity
@isolated
def test_workers_stay_within_the_affinity():
    cpus = {min(os.sched_getaffinity(0))}
    os.sched_setaffinity(0, cpus)
    others = set(os.listdir("/proc/self/task"))
    results(threaded_calls())
    workers = set(os.listdir("/proc/self/task")) - others
    assert [os.sched_getaffinity(int(thread)) for thread in (0, *workers)] == [cpus] * 3


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_subnormals_survive_import_and_calls(dtype, isa):
    # Made and compared as bits, since a flushing mode also fools comparisons.
    bits = f"i{np.dtype(dtype).itemsize}"
    x = np.ones((4, 40, 40, 32), bits).view(dtype)
    fastconv.set_num_threads(3)
    assert (
        fastconv.conv(x, np.ones((3, 3, 32, 16), dtype), algorithm="direct").view(bits) == 288
    ).all()
    assert ((x + x).view(bits) == 2).all()


def test_workers_round_as_the_caller_does():
    library = ctypes.CDLL("ucrtbase" if WINDOWS else None)
    upward = 0x200 if WINDOWS else 0x400000 if platform.machine() in ("aarch64", "arm64") else 0x800
    calls = threaded_calls()
    nearest = results(calls)
    assert library.fesetround(upward) == 0
    try:
        together = results(calls)
        fastconv.set_num_threads(1)
        alone = results(calls)
        assert library.fegetround() == upward
    finally:
        library.fesetround(0)
    assert together == alone
    assert not set(together) & set(nearest)
    fastconv.set_num_threads(3)
    assert results(calls) == nearest
