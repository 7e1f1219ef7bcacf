"""The convolution by its definition, sharing no code with the package.

Everything is channels-first with OI... filters. Sums are in float64, complex128 or int64.
"""

import numpy as np


def span(kernel, dilation):
    return (kernel - 1) * dilation + 1


def pads(name, length, kernel, stride, dilation):
    """The (before, after) that a named padding stands for."""
    reach = span(kernel, dilation) - 1
    if name == "same":
        total = max((int(np.ceil(length / stride)) - 1) * stride + reach + 1 - length, 0)
        return total // 2, total - total // 2
    return {"valid": (0, 0), "full": (reach, reach), "causal": (reach, 0)}[name]


def repeated_positions(length, pad, mode):
    """The element that each position of a padded axis holds.

    The `np.pad` of older NumPys is right for long padding only if both sides have the same.
    """
    most = max(pad)
    return np.pad(np.arange(length), most, mode)[most - pad[0] : most + length + pad[1]]


def forward(layer, x, w):
    x, w = _wide(x), _wide(w)
    padded = _padded(layer, x)
    y = np.zeros(layer.y_shape, np.result_type(x, w))
    for tap, window in _windows(layer):
        y += (_matrices(layer, w[tap]) @ _grouped(layer, padded[window])).reshape(y.shape)
    return y


def backprop_input(layer, dy, w):
    dy, w = _wide(dy), _wide(w)
    dx = np.pad(np.zeros(layer.x_shape, np.result_type(dy, w)), [(0, 0), (0, 0), *layer.pads])
    for tap, window in _windows(layer):
        terms = _matrices(layer, w[tap]).swapaxes(1, 2) @ _grouped(layer, dy)
        dx[window] += terms.reshape(dx[window].shape)
    if layer.padding_mode != "constant":
        folded = np.zeros(layer.x_shape, dx.dtype)
        np.add.at(folded, _sources(layer), dx)
        return folded
    inner = (slice(pad[0], pad[0] + n) for pad, n in zip(layer.pads, layer.size, strict=True))
    return dx[(..., *inner)]


def backprop_filter(layer, dy, x):
    dy, x = _wide(dy), _wide(x)
    padded = _padded(layer, x)
    dw = np.zeros(layer.w_shape, np.result_type(dy, x))
    for tap, window in _windows(layer):
        terms = _grouped(layer, dy) @ _grouped(layer, padded[window]).swapaxes(2, 3)
        dw[tap] = terms.sum(axis=0).reshape(dw.shape[:2])
    return dw


def transpose_1d(x, w, stride, dilation, crop, length):
    """One channel: element i and tap j add into i * stride + j * dilation - crop."""
    result = np.zeros(length)
    for i, value in enumerate(x):
        for j, weight in enumerate(w):
            if 0 <= (position := i * stride + j * dilation - crop) < length:
                result[position] += value * weight
    return result


def _wide(array):
    kind = array.dtype.kind
    return array.astype(np.int64 if kind in "biu" else np.complex128 if kind == "c" else np.float64)


def _padded(layer, x):
    if layer.padding_mode != "constant":
        return x[_sources(layer)]
    return np.pad(x, [(0, 0), (0, 0), *layer.pads], constant_values=layer.padding_value or 0)


def _sources(layer):
    axes = zip(layer.size, layer.pads, strict=True)
    return (..., *np.ix_(*(repeated_positions(n, pad, layer.padding_mode) for n, pad in axes)))


def _windows(layer):
    for tap in np.ndindex(*layer.kernel):
        axes = zip(tap, layer.dilation, layer.stride, layer.y_shape[2:], strict=True)
        yield (..., *tap), (..., *(slice(t * d, t * d + n * s, s) for t, d, s, n in axes))


def _grouped(layer, data):
    """(N, groups, channels of a group, pixels)"""
    pixels = int(np.prod(data.shape[2:]))
    return data.reshape(len(data), layer.groups, data.shape[1] // layer.groups, pixels)


def _matrices(layer, weights):
    return weights.reshape(layer.groups, layer.outputs, layer.inputs)
