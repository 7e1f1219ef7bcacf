"""The derivative rules of the four operations, for any library that differentiates.

Each operation is linear in both operands, and each of its gradients is again one of the operations.
So rules that call a front's own differentiable functions can be differentiated to any order.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from ... import conv_output_shape
from ..._inner import (
    BACKPROP_FILTER,
    BACKPROP_INPUT,
    TRANSPOSE,
    Pass,
    Shape,
    parse_formats,
    plain,
    resolve,
)

Value: TypeAlias = Any  # an array, or a library's tracer for one
Keywords: TypeAlias = dict[str, Any]  # a call's options by name, with the defaults filled in

# The options that place a filter on its data are the same in every pass.
_GEOMETRY = tuple(conv_output_shape.__kwdefaults__ or ())


@dataclass(frozen=True)
class Derivatives:
    """The rules, in terms of one front's differentiable functions."""

    conv: Callable[..., Value]
    conv_backprop_input: Callable[..., Value]
    conv_backprop_filter: Callable[..., Value]
    shape_of: Callable[[Value], Shape]
    # Cuts the end of each axis, or extends it with zeros. Only a front with a transpose needs it.
    resize: Callable[[Value, Shape], Value] | None = None

    def gradient(
        self, pass_: Pass, position: int, g: Value, operands: Sequence[Value], options: Keywords
    ) -> Value:
        """The gradient of operand 0 or 1, given the result's gradient `g` before any activation."""
        first, second = operands
        if pass_ is TRANSPOSE:
            options = self._untransposed(first, second, options)
            if position == 1:
                assert self.resize is not None
                shape = conv_output_shape(g.shape, self.shape_of(second), **shape_options(options))
                first = self.resize(first, shape)
        shared, wanted = _shared(options), self.shape_of(operands[position])
        # The constant pads the caller's x alone. A derivative of x is padded with zeros.
        constant = {"padding_value": options.get("padding_value", 0)}
        if pass_ in (BACKPROP_INPUT, TRANSPOSE):  # The operands are dy and w, and g is like x.
            if position == 0:
                return self.conv(g, second, **shared)
            return self.conv_backprop_filter(first, g, wanted, **shared)
        if pass_ is BACKPROP_FILTER:  # The operands are dy and x, and g is like w.
            if position == 0:
                return self.conv(second, g, **shared, **constant)
            return self.conv_backprop_input(first, g, wanted, **shared)
        if position == 0:  # The operands are x and w, and g is dy.
            return self.conv_backprop_input(g, second, wanted, **shared)
        return self.conv_backprop_filter(g, first, wanted, **shared, **constant)

    def _untransposed(self, x: Value, w: Value, options: Keywords) -> Keywords:
        """The options of a forward convolution whose first outputs line up with a transpose's `x`.

        It has further outputs where the transposed length is not that of any forward input. They
        stand for zeros after the end of `x`, and the front cuts them from the gradient of `x`.
        """
        problem = resolve(TRANSPOSE, self.shape_of(x), self.shape_of(w), TRANSPOSE.options(options))
        return {
            **options,
            "padding": [(before, max(after, 0)) for before, after in problem.padding],
        }


def linear_options(pass_: Pass, position: int, options: Keywords) -> Keywords:
    """The options under which a call, without its bias, is linear in operand 0 or 1."""
    constants = ("activation", "padding_value" if position == pass_.input_position else None)
    return {name: value for name, value in options.items() if name not in constants}


def active(result: Value, activation: str) -> Value:
    """Where an activation's slope is 1. At the corners it is 0, as in PyTorch and TensorFlow."""
    return (result > 0) & (result < 6) if activation == "relu6" else result > 0


def bias_axes(axes: int, options: Keywords) -> Shape:
    """The axes of a result along which its bias is repeated: all but the channels."""
    formats = parse_formats(axes - 2, plain(options["data_format"]))
    return tuple(axis for axis in range(axes) if axis != formats.channel_axis)


def shape_options(options: Keywords) -> Keywords:
    """The options that `conv_output_shape` takes."""
    return {name: options[name] for name in _GEOMETRY}


def _shared(options: Keywords) -> Keywords:
    """The options that carry over from one pass to another."""
    algorithm = "direct" if options["algorithm"] == "direct" else "auto"
    mode = options.get("padding_mode", "constant")
    return {**shape_options(options), "algorithm": algorithm, "padding_mode": mode}
