"""What the Dask front costs beside the in-memory call, on data that fits in memory."""

import argparse
import math
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from bench import machine
from bench.errors import UsageError
from bench.timing import relative_error

_CHUNKS = 4  # 2 x 2 in space, so that every chunk has halos
_ROUNDS = 3
_TOLERANCE = 1e-5
# Each row's operation, spatial rank, taps an axis, and channels.
_ROWS = {
    "conv 3x3, 32 channels": ("conv", 2, 3, 32),
    "conv_backprop_input, the same": ("conv_backprop_input", 2, 3, 32),
    "conv_backprop_filter, the same": ("conv_backprop_filter", 2, 3, 32),
    "conv 7x7, 1 channel": ("conv", 2, 7, 1),
    "conv 3x3x3, 1 channel": ("conv", 3, 3, 1),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--chunk", type=int, default=64, help="MiB a chunk (%(default)s)")
    parser.add_argument(
        "--threads", type=int, default=machine.available_cpus(), help="(%(default)s)"
    )


def run(options: argparse.Namespace) -> int:
    """Prints a Markdown table. The status is 1 if a result differs from the in-memory one."""
    # The other commands keep every library out of this process.
    import fastconv

    if min(options.chunk, options.threads) < 1:
        raise UsageError("--chunk and --threads must be at least 1")
    try:
        import dask
    except ModuleNotFoundError as error:
        raise UsageError("this command needs Dask: pip install '.[dask]'") from error

    fastconv.set_num_threads(options.threads)
    values = np.random.default_rng(0).random(_CHUNKS * options.chunk * 2**18, np.float32)
    print(
        f"{_CHUNKS} chunks of about {options.chunk} MiB, float32, {options.threads} threads, "
        f"best of {_ROUNDS}, on {machine.cpu_name()}\n\n"
        "| Call | In memory, ms | `persist()` | `compute()` |\n|---|---:|---:|---:|"
    )
    status = 0
    with dask.config.set(scheduler="threads", num_workers=options.threads):
        for label, row in _ROWS.items():
            (native, persist, compute), error = _measure(values, *row)
            ratios = f"{persist / native:.2f}x | {compute / native:.2f}x"
            print(f"| {label} | {native * 1e3:.0f} | {ratios} |", flush=True)
            if not error <= _TOLERANCE:  # Written so that NaN is wrong too.
                print(f"error: {label}: relative error {error:.1e}", file=sys.stderr)
                status = 1
    return status


def _measure(
    values: np.ndarray, name: str, rank: int, taps: int, channels: int
) -> tuple[list[float], float]:
    """The three best times, with building the graph counted in, and the relative error."""
    import dask.array as da

    import fastconv
    from fastconv.compat import dask as lazy

    side = int((values.size / channels) ** (1 / rank)) // 2 * 2
    shape = (1, *[side] * rank, channels)
    x = values[: math.prod(shape)].reshape(shape)
    w = np.random.default_rng(1).random((*[taps] * rank, channels, channels), np.float32)
    chunks = (1, side // 2, side // 2, *shape[3:])
    chunked = da.from_array(x, chunks, name=False).map_blocks(np.ascontiguousarray).persist()

    def call(module: Any, data: Any) -> Any:
        rest = {"conv_backprop_input": (w, shape), "conv_backprop_filter": (data, w.shape)}
        return getattr(module, name)(data, *rest.get(name, (w,)), padding="same")

    contenders: list[Callable[[], Any]] = [
        lambda: call(fastconv, x),
        lambda: call(lazy, chunked).persist(),
        lambda: call(lazy, chunked).compute(),
    ]
    error = relative_error(contenders[2](), contenders[0]())
    rounds = [[_seconds(contender) for contender in contenders] for _ in range(_ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)], error


def _seconds(function: Callable[[], Any]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start
