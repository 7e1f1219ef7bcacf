"""Whether a layer's results are the same answer as stock's, for `check`.

Both must lie within the guard's bound of the exact sum, so they may differ by twice that. The
largest input of a window is bounded by the sum of its pixels' largest, which stock can compute.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..check import results_differ

# The guard's bound, and for float64 what a long plain sum keeps.
_BOUNDS = {torch.float64: 1e-13}
_FLOAT32_BOUND = 1e-5


def forward_difference(
    original: Callable[..., Any], arguments: tuple[Any, ...], ours: Tensor, theirs: Tensor
) -> str | None:
    """How our result of `aten::convolution` breaks the promise, if it does."""
    data, w, bias, *geometry, _ = arguments
    windows = original(_peaks(data), _ones_for(w), None, *geometry, 1)
    scale = windows * _heaviest(w, transposed=geometry[3])
    return _difference(ours, theirs, scale + (0 if bias is None else _sizes(bias).max()))


def backward_difference(
    original: Callable[..., Any], arguments: tuple[Any, ...], ours: Any, theirs: Any
) -> str | None:
    """The same for `aten::convolution_backward`."""
    gradient, data, w, _, *geometry, _, wanted = arguments
    scales: list[Any] = [None] * 3
    if wanted[0]:
        only_input = [True, False, False]
        windows = original(
            _peaks(gradient), _peaks(data), _ones_for(w), None, *geometry, 1, only_input
        )[0]
        scales[0] = windows * _heaviest(w, transposed=not geometry[3])
    total = _sizes(gradient).transpose(0, 1).flatten(1).sum(1).max()
    scales[1:] = total * _sizes(data).max(), total
    differences = (
        _difference(ours[index], theirs[index], scales[index])
        for index in range(3)
        if wanted[index]
    )
    return next(filter(None, differences), None)


def _sizes(tensor: Tensor) -> Tensor:
    return tensor.detach().double().abs().nan_to_num(posinf=0)


def _peaks(images: Tensor) -> Tensor:
    return _sizes(images).amax(1, keepdim=True)


def _ones_for(w: Tensor) -> Tensor:
    return torch.ones(1, 1, *w.shape[2:], dtype=torch.float64, device=w.device)


def _heaviest(w: Tensor, transposed: bool) -> Tensor:
    """At least the largest sum of the magnitudes of the weights that one result meets."""
    return _sizes(w.transpose(0, 1) if transposed else w).flatten(1).sum(1).max()


def _difference(ours: Tensor, theirs: Tensor, scale: Tensor) -> str | None:
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        return f"{ours.dtype} {tuple(ours.shape)}, for {theirs.dtype} {tuple(theirs.shape)}"
    if any(
        size > 1 and own != other
        for size, own, other in zip(ours.shape, ours.stride(), theirs.stride(), strict=True)
    ):
        return f"the strides {ours.stride()}, for {theirs.stride()}"
    limits = torch.finfo(ours.dtype)
    # Stock may keep the partial sums of a half type in that type.
    bound = max(_BOUNDS.get(ours.dtype, _FLOAT32_BOUND), limits.eps)
    first, second = ours.detach().double(), theirs.detach().double()
    is_close = (first - second).abs() <= 2 * bound * scale + limits.tiny
    wrong = ~(is_close | (first == second) | (first.isnan() & second.isnan()))
    if not wrong.any():
        return None
    place = tuple(wrong.nonzero()[0].tolist())
    return results_differ(int(wrong.sum()), place, float(first[place]), float(second[place]))
