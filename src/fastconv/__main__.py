"""Compute the input gradient of one layer, check it against plain NumPy, and time both."""

import argparse
import math
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from . import conv_backprop_input, conv_output_shape, explain, set_num_threads
from ._problem.formats import parse_formats
from ._problem.types import Array, Pairs, Shape

# Relative L2 error against float64: one rounding for float16, a long sum's for the others.
_TOLERANCES = {"float16": 1e-3, "float32": 5e-6, "float64": 1e-13}
_TIMING_SECONDS = 0.3
_RUNNER_HINT = "To run a program on fastconv, use: python -m fastconv.run script.py"


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the demonstration and return the exit status."""
    parser = _parser()
    layer, unknown = parser.parse_known_args(arguments)
    if unknown:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}. {_RUNNER_HINT}")
    try:
        return _run(layer)
    except (ValueError, MemoryError) as error:
        parser.error(str(error))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m fastconv",
        description=f"{__doc__} The default is a 3x3 layer of ResNet's first stage.",
        epilog=_RUNNER_HINT,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--batch", type=int, default=8, help="images")
    add("--size", type=_sizes, default="56x56", help="input size: 1000, 56x56 or 16x28x28")
    add("--in-channels", type=int, default=64, help="channels of the layer's input")
    add("--out-channels", type=int, default=64, help="channels of the layer's output")
    add("--kernel", type=_sizes, default="3", help="one size, or one per axis as in 1x7")
    add("--stride", type=_sizes, default="1", help="one, or one per axis")
    add("--dilation", type=_sizes, default="1", help="one, or one per axis")
    add("--padding", type=_padding, default="same", help="valid, same, full, causal or numbers")
    add("--groups", type=int, default=1, help="groups of channels")
    add("--data-format", default="channels_last", help="channels_last or channels_first")
    add("--dtype", choices=_TOLERANCES, default="float32", help="of both operands")
    add("--algorithm", default="auto", help="auto, direct, col2im or another algorithm's name")
    add("--threads", type=int, help="most threads for fastconv; None is its default")
    return parser


def _sizes(text: str) -> Shape:
    try:
        return tuple(int(part) for part in text.lower().split("x"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a form like 3 or 3x5, got {text!r}") from None


def _padding(text: str) -> str | Shape:
    return text if text.isalpha() else _sizes(text)


def _run(layer: argparse.Namespace) -> int:
    rank = len(layer.size)
    if rank > 3:
        raise ValueError(f"--size must have 1 to 3 entries, got {rank}")
    if layer.groups < 1 or layer.in_channels % layer.groups:
        raise ValueError(f"--groups must divide --in-channels, got {layer.groups}")
    for name in ("kernel", "stride", "dilation", "padding"):
        value = getattr(layer, name)
        if isinstance(value, tuple) and len(value) == 1:
            setattr(layer, name, value * rank)
    if len(layer.kernel) != rank:
        raise ValueError(f"--kernel must have one entry, or {rank} as --size has")
    set_num_threads(layer.threads)
    formats = parse_formats(rank, layer.data_format)
    names = ("stride", "padding", "dilation", "groups", "data_format")
    options: dict[str, Any] = {name: getattr(layer, name) for name in names}
    x_shape = formats.in_data_order(layer.batch, layer.in_channels, layer.size)
    sizes = (layer.out_channels, layer.in_channels // layer.groups, *layer.kernel)
    w_shape = tuple(size for _, size in sorted(zip(formats.filter_axes, sizes, strict=True)))

    random = np.random.default_rng(0)
    dy = random.standard_normal(conv_output_shape(x_shape, w_shape, **options)).astype(layer.dtype)
    w = random.standard_normal(w_shape).astype(layer.dtype)
    options["algorithm"] = layer.algorithm
    plan = explain(conv_backprop_input, dy, w, x_shape, **options)
    print(f"conv_backprop_input, {layer.dtype}, {formats.data_format}")
    print(f"dy {dy.shape}, w {w.shape} -> dx {x_shape}\n\n{plan}\n")

    def with_numpy(dtype: np.dtype[Any]) -> Array:
        gradient = np.moveaxis(dy, formats.channel_axis, -1).astype(dtype, copy=False)
        weights = w.transpose(formats.filter_axes).astype(dtype, copy=False)
        dx = _numpy_gradient(gradient, weights, layer, plan.padding)
        return np.moveaxis(dx, -1, formats.channel_axis)

    with_fastconv = partial(conv_backprop_input, dy, w, x_shape, **options)
    ours = _best_seconds(with_fastconv)
    # NumPy has no fast float16 product, so it is given float32.
    theirs = _best_seconds(partial(with_numpy, np.promote_types(layer.dtype, np.float32)))
    for name, seconds in (("fastconv", ours), ("NumPy", theirs)):
        print(f"{name:<9}{seconds * 1e3:10.3f} ms {plan.flops / seconds / 1e9:8.1f} GFLOP/s")

    expected = with_numpy(np.dtype(np.float64))
    error = np.linalg.norm(with_fastconv() - expected) / (np.linalg.norm(expected) or 1.0)
    agrees = error <= _TOLERANCES[layer.dtype]
    print(f"\n{theirs / ours:.1f}x NumPy's speed")
    print(f"relative error against float64: {error:.1e} ({'ok' if agrees else 'TOO LARGE'})")
    return 0 if agrees else 1


def _numpy_gradient(dy: Array, w: Array, layer: argparse.Namespace, padding: Pairs) -> Array:
    """One matrix product per tap and group. `dy` and the result are channels-last, `w` is OI..."""
    padded = [size + sum(pads) for size, pads in zip(layer.size, padding, strict=True)]
    dx = np.zeros((layer.batch, *padded, layer.in_channels), dy.dtype)
    inputs, outputs = w.shape[1], w.shape[0] // layer.groups
    rows = dy.reshape(math.prod(dy.shape[:-1]), dy.shape[-1])
    for tap in np.ndindex(*layer.kernel):
        axes = zip(tap, layer.dilation, layer.stride, dy.shape[1:-1], strict=True)
        reached = dx[(slice(None), *(slice(t * d, t * d + n * s, s) for t, d, s, n in axes))]
        weights = np.ascontiguousarray(w[(slice(None), slice(None), *tap)])
        for group in range(layer.groups):
            source = slice(group * outputs, (group + 1) * outputs)
            target = reached[..., group * inputs : (group + 1) * inputs]
            target += (rows[:, source] @ weights[source]).reshape(target.shape)
    inner = (slice(pads[0], pads[0] + size) for size, pads in zip(layer.size, padding, strict=True))
    return dx[(slice(None), *inner)]


def _best_seconds(function: Callable[[], object]) -> float:
    function()  # The first call starts threads and touches new memory.
    best = math.inf
    deadline = time.perf_counter() + _TIMING_SECONDS
    while (start := time.perf_counter()) < deadline or best == math.inf:
        function()
        best = min(best, time.perf_counter() - start)
    return best


if __name__ == "__main__":
    sys.exit(main())
