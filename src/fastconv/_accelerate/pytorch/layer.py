"""Plans the passes of one PyTorch layer, for tensors of given shapes and strides."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import torch

from ... import _fastconv
from ..._engine.description import Arithmetic, Wishes, plan_operation, sizes_of
from ..._problem.formats import SPATIAL_LETTERS
from ..._problem.options import Options
from ..._problem.passes import CONV, TRANSPOSE, resolve
from ..._problem.types import Shape
from ...compat._shared.drop_in import Declined
from ..errors import or_declined
from . import stock
from .stock import Geometry

_DATA_TYPES = {
    torch.float32: _fastconv.DataType.float32,
    torch.float64: _fastconv.DataType.float64,
    torch.float16: _fastconv.DataType.float16,
    torch.bfloat16: _fastconv.DataType.bfloat16,
}
_team_of = functools.cache(_fastconv.OpenMpTeam.of_library)


class Step(NamedTuple):
    """One pass, and the tensor that it needs for its result."""

    shape: Shape
    strides: Shape
    # It takes the addresses of the forward convolution's x, w, y and bias.
    run: Callable[[int, int, int, int], None]


class Layer:
    """A checked call of `aten::convolution`. It holds none of the tensors.

    PyTorch calls a layer's operand its input. In a transposed layer that is the y of the core's
    forward convolution, and the result is the x.
    """

    def __init__(
        self,
        tensors: tuple[torch.Tensor, torch.Tensor, torch.Tensor | None],
        geometry: Geometry,
        algorithm: str,
    ) -> None:
        data, w, bias = tensors
        if data.dtype not in _DATA_TYPES:
            raise Declined(f"the dtype {data.dtype}")
        if data.dtype == torch.bfloat16 and _fastconv.has_bfloat16_products():
            # On a Zen 5, stock was up to 3.5 times as fast on 1x1 and depthwise layers.
            raise Declined("bfloat16, which this CPU has instructions for")
        if any(tensor is not None and tensor.dtype != data.dtype for tensor in tensors):
            raise Declined("mixed dtypes")
        if not (data.numel() and w.numel()):
            raise Declined("an empty tensor")
        channels_last, may_waver = stock.format_of(data, w, bias, geometry)

        # The core is given each tensor with its axes in the order in which they lie in memory.
        axes = tuple(range(w.ndim))
        self._order = (0, *axes[2:], 1) if channels_last else axes
        self._transposed, self._algorithm = geometry.transposed, algorithm
        self._data_type, self._threads = _DATA_TYPES[data.dtype], torch.get_num_threads()
        self._input_shape, self._input_strides = tuple(data.shape), data.stride()
        self._weight_shape, self._weight_strides = tuple(w.shape), w.stride()
        shapes = self._in_order(self._input_shape), self._in_order(self._weight_shape)
        options = self._options(geometry, channels_last)
        self._problem = or_declined(
            lambda: resolve(TRANSPOSE if geometry.transposed else CONV, *shapes, options),
            "arguments that fastconv refuses",
        )
        sizes = self._problem.result_shape
        self.output_shape = tuple(sizes[self._order.index(axis)] for axis in axes)
        if not all(sizes):
            raise Declined("an empty tensor")

        # If so, only a run of stock tells the strides of its results.
        self.has_uncertain_strides = may_waver and (
            1 in (w.shape[0] // geometry.groups, w.shape[1])
            or any(math.prod(shape[2:]) == 1 for shape in (data.shape, w.shape, self.output_shape))
        )

    # Each pass gives its result the strides of `like`, or else the dense ones of stock's format.

    def forward(self, like: torch.Tensor | None) -> Step:
        result = self._strides(self.output_shape, like)
        kind = "backprop_input" if self._transposed else "forward"
        strides = self._input_strides, self._weight_strides, result
        return self._step(kind, strides, self.output_shape, result)

    def input_gradient(self, gradient_strides: Shape, like: torch.Tensor | None) -> Step:
        result = self._strides(self._input_shape, like)
        kind = "forward" if self._transposed else "backprop_input"
        strides = result, self._weight_strides, gradient_strides
        return self._step(kind, strides, self._input_shape, result)

    def weight_gradient(self, gradient_strides: Shape, like: torch.Tensor | None) -> Step:
        result = self._strides(self._weight_shape, like)
        strides = self._input_strides, result, gradient_strides
        return self._step("backprop_filter", strides, self._weight_shape, result)

    def _options(self, geometry: Geometry, channels_last: bool) -> Options:
        def per_axis(values: Shape) -> Shape | int:
            return values[0] if len(values) == 1 else values

        letters = "OI" + SPATIAL_LETTERS.get(len(self._order) - 2, "")
        return Options(
            stride=per_axis(geometry.stride),
            padding=per_axis(geometry.padding),
            dilation=per_axis(geometry.dilation),
            groups=geometry.groups,
            data_format="channels_last" if channels_last else "channels_first",
            filter_format=letters[0] + letters[2:] + letters[1] if channels_last else letters,
            output_padding=per_axis(geometry.output_padding),
        )

    def _in_order(self, values: Shape) -> Shape:
        return tuple(values[axis] for axis in self._order)

    def _strides(self, shape: Shape, like: torch.Tensor | None) -> Shape:
        return stock.dense_strides(shape, self._order) if like is None else tuple(like.stride())

    def _step(
        self,
        kind: str,
        strides: tuple[Shape, Shape, Shape],
        shape: Shape,
        result_strides: Shape,
    ) -> Step:
        """`strides` are those of the layer's input, weight and output."""
        arithmetic = Arithmetic(_fastconv.Pass[kind], self._data_type)
        wishes = Wishes(self._algorithm, self._threads)
        operation = or_declined(
            lambda: plan_operation(arithmetic, sizes_of(self._problem), wishes),
            "sizes beyond fastconv's limits",
        )
        by_role = [self._in_order(each) for each in strides[:: -1 if self._transposed else 1]]
        team = _team_of(torch._C.__file__, self._threads)
        run = _fastconv.ForeignOperation(operation, by_role, team).run
        return Step(shape, result_strides, run)
