"""What PyTorch's own kernels would do with a call: whether they take it, and in which format."""

from typing import NamedTuple

import torch

from ..._problem.types import Shape
from ..errors import or_declined


class Geometry(NamedTuple):
    """The arguments of `aten::convolution` that follow its tensors."""

    stride: Shape
    padding: Shape
    dilation: Shape
    transposed: bool
    output_padding: Shape
    groups: int


class Format(NamedTuple):
    """How the result and the gradients of stock lie in memory."""

    channels_last: bool
    # Outside oneDNN, stock chooses a format again in each step. Those choices may differ where an
    # axis of length 1 makes a tensor fit both formats.
    may_waver: bool


def format_of(
    x: torch.Tensor, w: torch.Tensor, bias: torch.Tensor | None, geometry: Geometry
) -> Format:
    """Raises Declined for a call that stock would refuse, so that it says why itself."""
    backend = or_declined(
        lambda: torch._C._select_conv_backend(x, w, bias, *geometry),
        "arguments that PyTorch refuses",
    )
    if x.ndim == 3:
        # Stock makes such an input contiguous, and gives both tensors a height of 1.
        x, w = x.contiguous().unsqueeze(2), w.unsqueeze(2)
    chosen = torch._C._conv_determine_backend_memory_format(x, w, backend)
    channels_last = chosen != torch.contiguous_format
    return Format(channels_last, channels_last and backend.name.startswith("Slow"))


def dense_strides(shape: Shape, order: Shape) -> Shape:
    """The strides of a tensor whose axes lie in this order, outermost first."""
    strides, step = [0] * len(shape), 1
    for axis in reversed(order):
        strides[axis] = step
        step *= shape[axis]
    return tuple(strides)
