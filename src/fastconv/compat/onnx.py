"""ONNX's convolution operators, for `ReferenceEvaluator(model, new_ops=OPS)`.

Example:
    >>> import numpy as np
    >>> import onnx.helper
    >>> from onnx.reference import ReferenceEvaluator
    >>> from fastconv.compat.onnx import OPS
    >>> node = onnx.helper.make_node("Conv", ["x", "w"], ["y"])
    >>> operands = {"x": np.array([[[1.0, 2.0, 3.0]]]), "w": np.array([[[1.0, 10.0]]])}
    >>> ReferenceEvaluator(node, new_ops=OPS).run(None, operands)
    [array([[[21., 32.]]])]
"""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from .. import conv, conv_transpose
from .._inner import (
    Array,
    AxisGeometry,
    Options,
    Pairs,
    Shape,
    choice,
    parse_formats,
    parse_geometries,
    per_axis,
    plain,
    shape,
    spatial_rank,
)
from ._shared.extras import needs_extra
from ._shared.fold import fold_columns

with needs_extra("onnx"):
    from onnx.reference.op_run import OpRun
    from onnx.reference.ops import load_op

__all__ = ["OPS", "Col2Im", "Conv", "ConvInteger", "ConvTranspose"]

_Attribute: TypeAlias = Sequence[int] | None

_AUTO_PADS = ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")


class _Operator(OpRun):  # type: ignore[misc]
    """An operator that leaves to the evaluator's own whatever fastconv refuses."""

    _compute: Callable[..., Array]

    def _run(self, *inputs: Array | None, **attributes: Any) -> tuple[Array]:
        if "auto_pad" in attributes:
            # The evaluator would take a misspelled name for no padding, without a word.
            auto_pad = attributes["auto_pad"] or "NOTSET"
            attributes["auto_pad"] = choice(auto_pad, "auto_pad", _AUTO_PADS)
        try:
            return (self._compute(*inputs, **attributes),)
        except (TypeError, ValueError):
            # If both fail the model is at fault, and the first error is the one that says how.
            with contextlib.suppress(Exception):
                return self._run_stock(inputs, attributes)
            raise

    def _run_stock(
        self, inputs: Sequence[Array | None], attributes: dict[str, Any]
    ) -> tuple[Array]:
        stock = load_op(self.domain, self.op_type, self.run_params["opsets"][self.domain])
        (result,) = stock(self.onnx_node, self.run_params)._run(*inputs, **attributes)
        return (result,)


class Conv(_Operator):
    """ONNX's `Conv`.

    Example:
        >>> import numpy as np
        >>> from onnx.helper import make_node
        >>> from onnx.reference import ReferenceEvaluator
        >>> from fastconv.compat.onnx import Conv
        >>> node = make_node("Conv", ["x", "w"], ["y"], pads=[1, 0])
        >>> operands = {"x": np.array([[[1.0, 2.0, 3.0]]]), "w": np.array([[[1.0, 10.0]]])}
        >>> ReferenceEvaluator(node, new_ops=[Conv]).run(None, operands)
        [array([[[10., 21., 32.]]])]
    """

    def _compute(self, *inputs: Any, **attributes: Any) -> Array:
        return _conv(*inputs, **attributes)


class ConvInteger(_Operator):
    """ONNX's `ConvInteger`.

    Example:
        >>> import numpy as np
        >>> from onnx.helper import make_node
        >>> from onnx.reference import ReferenceEvaluator
        >>> from fastconv.compat.onnx import ConvInteger
        >>> node = make_node("ConvInteger", ["x", "w"], ["y"])
        >>> operands = {"x": np.uint8([[[100, 200, 250]]]), "w": np.uint8([[[1, 10]]])}
        >>> ReferenceEvaluator(node, new_ops=[ConvInteger]).run(None, operands)[0].tolist()
        [[[2100, 2700]]]
    """

    def _compute(
        self,
        x: Array,
        w: Array,
        x_zero_point: Array | None = None,
        w_zero_point: Array | None = None,
        **attributes: Any,
    ) -> Array:
        if w_zero_point is not None:  # It has one entry, or one for each output channel.
            w_zero_point = w_zero_point.reshape(-1, *[1] * (w.ndim - 1))
        # Padding stands for the zero point, so after this shift it is zeros.
        return _conv(_shifted(x, x_zero_point), _shifted(w, w_zero_point), **attributes)


class ConvTranspose(_Operator):
    """ONNX's `ConvTranspose`.

    Example:
        >>> import numpy as np
        >>> from onnx.helper import make_node
        >>> from onnx.reference import ReferenceEvaluator
        >>> from fastconv.compat.onnx import ConvTranspose
        >>> node = make_node("ConvTranspose", ["x", "w"], ["y"], strides=[2])
        >>> operands = {"x": np.array([[[1.0, 2.0]]]), "w": np.array([[[1.0, 10.0]]])}
        >>> ReferenceEvaluator(node, new_ops=[ConvTranspose]).run(None, operands)
        [array([[[ 1., 10.,  2., 20.]]])]
    """

    def _compute(
        self,
        x: Array,
        w: Array,
        bias: Array | None = None,
        auto_pad: str = "NOTSET",
        dilations: _Attribute = None,
        group: int = 1,
        kernel_shape: _Attribute = None,
        output_padding: _Attribute = None,
        output_shape: _Attribute = None,
        pads: _Attribute = None,
        strides: _Attribute = None,
    ) -> Array:
        geometries = _geometries(x, w, kernel_shape, strides, dilations)
        rank, size = len(geometries), x.shape[2:]
        extras = per_axis(plain(output_padding) or 0, "output_padding", rank, 0)
        uncropped = [
            geometry.covered(n) + extra
            for geometry, n, extra in zip(geometries, size, extras, strict=True)
        ]
        crops = _explicit_pads(auto_pad, pads, rank)
        if output_shape:
            lengths = per_axis(plain(output_shape), "output_shape", rank, 0)
        elif auto_pad.startswith("SAME"):
            lengths = tuple(
                n * geometry.stride for geometry, n in zip(geometries, size, strict=True)
            )
        else:
            lengths = tuple(n - sum(crop) for n, crop in zip(uncropped, crops, strict=True))
            if min(lengths) < 0:
                raise ValueError(f"pads {pads} crop more than the result's size {uncropped}")
        if output_shape or auto_pad.startswith("SAME"):
            totals = zip(uncropped, lengths, strict=True)
            crops = tuple(_split(whole - length, auto_pad) for whole, length in totals)
        starts = tuple(before for before, _ in crops)
        result = _transposed_region(x, w, bias, geometries, group, starts, lengths)
        return result.astype(x.dtype, copy=False)


class Col2Im(_Operator):
    """ONNX's `Col2Im`.

    Example:
        >>> import numpy as np
        >>> from onnx.helper import make_node
        >>> from onnx.reference import ReferenceEvaluator
        >>> from fastconv.compat.onnx import Col2Im
        >>> node = make_node("Col2Im", ["x", "image", "block"], ["y"])
        >>> operands = {"x": np.ones((1, 2, 3)), "image": np.array([4]), "block": np.array([2])}
        >>> ReferenceEvaluator(node, new_ops=[Col2Im]).run(None, operands)
        [array([[[1., 2., 2., 1.]]])]
    """

    def _compute(
        self,
        columns: Array,
        image_shape: Array,
        block_shape: Array,
        dilations: _Attribute = None,
        pads: _Attribute = None,
        strides: _Attribute = None,
    ) -> Array:
        size = shape(plain(image_shape), "image_shape")
        kernel = per_axis(plain(block_shape), "block_shape", len(size), 1)
        padding = _explicit_pads("NOTSET", pads, len(size))
        image = fold_columns(
            columns, size, kernel, stride=strides or 1, padding=padding, dilation=dilations or 1
        )
        return image.astype(columns.dtype, copy=False)


OPS = [Conv, ConvTranspose, Col2Im, ConvInteger]


def _conv(
    x: Array,
    w: Array,
    bias: Array | None = None,
    auto_pad: str = "NOTSET",
    dilations: _Attribute = None,
    group: int = 1,
    kernel_shape: _Attribute = None,
    pads: _Attribute = None,
    strides: _Attribute = None,
) -> Array:
    geometries = _geometries(x, w, kernel_shape, strides, dilations)
    padding = _explicit_pads(auto_pad, pads, len(geometries))
    if auto_pad.startswith("SAME"):
        totals = map(sum, map(AxisGeometry.pads, geometries, x.shape[2:]))
        padding = tuple(_split(total, auto_pad) for total in totals)
    options = _options(geometries, padding, group)
    return conv(x, w, bias, **options).astype(x.dtype, copy=False)


def _shifted(values: Array, zero_point: Array | None) -> Array:
    shifted: Array = np.subtract(values, 0 if zero_point is None else zero_point, dtype=np.int32)
    return shifted


def _geometries(
    x: Array, w: Array, kernel_shape: _Attribute, strides: _Attribute, dilations: _Attribute
) -> tuple[AxisGeometry, ...]:
    """Check the ranks, and give each axis the geometry that it would have under "same" padding."""
    parse_formats(spatial_rank(w.shape, "W"), "channels_first").data_sizes(x.shape, "X")
    kernel = w.shape[2:]
    if kernel_shape and tuple(kernel_shape) != kernel:
        raise ValueError(f"kernel_shape is {kernel_shape}, but W has kernel size {kernel}")
    options = Options(stride=plain(strides) or 1, padding="same", dilation=plain(dilations) or 1)
    return parse_geometries(kernel, options)


def _options(
    geometries: Sequence[AxisGeometry], padding: Sequence[object], group: int
) -> dict[str, Any]:
    return {
        "stride": [geometry.stride for geometry in geometries],
        "padding": padding,
        "dilation": [geometry.dilation for geometry in geometries],
        "groups": group,
        "data_format": "channels_first",
    }


def _explicit_pads(auto_pad: str, pads: _Attribute, rank: int) -> Pairs:
    """ONNX lists all the starts, then all the ends."""
    if not pads or auto_pad != "NOTSET":
        return ((0, 0),) * rank
    values = shape(plain(pads), "pads")
    if len(values) != 2 * rank:
        raise ValueError(f"pads must have {2 * rank} entries, the starts then the ends, got {pads}")
    return tuple(zip(values[:rank], values[rank:], strict=True))


def _split(total: int, auto_pad: str) -> tuple[int, int]:
    """Share a padding between the two ends. It is negative if a transposed result must grow."""
    before = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
    if not auto_pad.startswith("SAME"):
        before = max(before, 0)  # The reference and ONNX Runtime both grow at the end alone.
    return before, total - before


def _transposed_region(
    x: Array,
    w: Array,
    bias: Array | None,
    geometries: Sequence[AxisGeometry],
    group: int,
    starts: Shape,
    lengths: Shape,
) -> Array:
    """Any region of the uncropped transposed convolution, which is all bias beyond its ends."""
    padding, extras, places = [], [], []
    for geometry, n, start, length in zip(geometries, x.shape[2:], starts, lengths, strict=True):
        # Ask for the most output padding, to reach as far as one call can, and crop the excess.
        extra = geometry.output_padding_limit - 1
        reach = geometry.covered(n) + extra
        first, stop = (min(max(position, 0), reach) for position in (start, start + length))
        padding.append((first, reach - stop))
        extras.append(extra)
        places.append(slice(first - start, stop - start))
    inner = conv_transpose(
        x, w, bias, output_padding=extras, **_options(geometries, padding, group)
    )
    if inner.shape[2:] == lengths:
        return inner
    result = np.zeros((*inner.shape[:2], *lengths), inner.dtype)
    if bias is not None:
        np.moveaxis(result, 1, -1)[...] = bias
    result[(slice(None), slice(None), *places)] = inner
    return result
