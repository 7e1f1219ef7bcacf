"""Float64 values of a few results of a case, cheap enough to check every row."""

import functools

import numpy as np

from bench.harness.jobs import Array
from bench.workloads.layers.cases import Case

# A filter gradient's sums run over the whole batch, so it can afford fewer samples.
_SAMPLE_COUNTS = {"forward": 256, "backprop_input": 256, "backprop_filter": 64}


def sample(case: Case, result: Array) -> Array:
    """The sampled entries of a library's result, given with its axes in NCHW or OIHW order."""
    shape = _result_shape(case)
    if result.shape != shape or result.dtype != case.dtype:
        raise ValueError(f"got {result.dtype} {result.shape}, expected {case.dtype} {shape}")
    return result[tuple(_positions(case).T)].astype(np.float64)


@functools.lru_cache(maxsize=8)
def expected(case: Case) -> Array:
    """What `sample` gives for an exact result."""

    def operand(role: str) -> Array:
        return case.to_channels_first(role, case.operand(role))

    if case.pass_name == "forward":
        return _forward(case, operand("x"), operand("w"))
    if case.pass_name == "backprop_input":
        return _backprop_input(case, operand("dy"), operand("w"))
    return _backprop_filter(case, operand("dy"), operand("x"))


def _result_shape(case: Case) -> tuple[int, ...]:
    role = case.result_role
    return case.to_channels_first(role, np.broadcast_to(0, case.shape(role))).shape


def _positions(case: Case) -> Array:
    shape = np.array(_result_shape(case))
    count = _SAMPLE_COUNTS[case.pass_name]
    positions = np.random.default_rng(0).integers(shape, size=(count, len(shape)))
    # Two corners are always checked, since padding and partial tiles make mistakes likely there.
    positions[0], positions[1] = 0, shape - 1
    return positions


def _taps(case: Case) -> Array:
    return np.array(list(np.ndindex(*case.layer.kernel)))


def _sum_of_products(data: Array, pixels: Array, weights: Array, taps: Array) -> float:
    """Sums over channels (axis 0) and over the pairs of a pixel and a tap."""
    gathered = data[(slice(None), *pixels.T)].astype(np.float64)
    return float((gathered * weights[(slice(None), *taps.T)]).sum())


def _forward(case: Case, x: Array, w: Array) -> Array:
    layer, taps = case.layer, _taps(case)
    inputs, outputs = w.shape[1], layer.out_channels // layer.groups
    sums = []
    for image, channel, *pixel in _positions(case):
        sources = np.multiply(pixel, layer.stride) + taps * layer.dilation - layer.padding
        inside = ((sources >= 0) & (sources < layer.size)).all(axis=1)
        first = channel // outputs * inputs
        group = x[image, first : first + inputs]
        sums.append(_sum_of_products(group, sources[inside], w[channel], taps[inside]))
    return np.array(sums)


def _backprop_input(case: Case, dy: Array, w: Array) -> Array:
    layer, taps = case.layer, _taps(case)
    inputs, outputs = w.shape[1], layer.out_channels // layer.groups
    sums = []
    for image, channel, *pixel in _positions(case):
        sources, phase = np.divmod(
            np.add(pixel, layer.padding) - taps * layer.dilation, layer.stride
        )
        inside = ((phase == 0) & (sources >= 0) & (sources < dy.shape[2:])).all(axis=1)
        first = channel // inputs * outputs
        group = slice(first, first + outputs)
        weights = w[group, channel % inputs]
        sums.append(_sum_of_products(dy[image, group], sources[inside], weights, taps[inside]))
    return np.array(sums)


def _backprop_filter(case: Case, dy: Array, x: Array) -> Array:
    layer = case.layer
    inputs, outputs = layer.in_channels // layer.groups, layer.out_channels // layer.groups
    padded = np.zeros((layer.batch, *np.add(layer.size, np.multiply(layer.padding, 2))))
    interior = [slice(pad, pad + size) for pad, size in zip(layer.padding, layer.size, strict=True)]
    sums = []
    for output, offset, *tap in _positions(case):
        padded[(slice(None), *interior)] = x[:, output // outputs * inputs + offset]
        axes = zip(np.multiply(tap, layer.dilation), dy.shape[2:], layer.stride, strict=True)
        window = [slice(start, start + count * step, step) for start, count, step in axes]
        sums.append((padded[(slice(None), *window)] * dy[:, output]).sum())
    return np.array(sums)
