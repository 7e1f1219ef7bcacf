"""The CPU kernels that PyTorch's dispatcher calls. They lie below autograd, autocast and vmap.

Every layer of a network passes through here, so a planned call enters few other functions.
"""

from collections.abc import Callable, Hashable
from functools import partial
from marshal import dumps
from time import perf_counter_ns
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor, get_num_threads
from torch._C import _get_fp32_precision_getter, _get_mkldnn_enabled, _is_tracing
from torch._C._dynamo.guards import _empty_strided_cpu

from ..._engine.cache import plans, remember
from ..._fastconv import settings_revision
from ...compat._shared.drop_in import Declined
from ..check import Call, checked
from ..library import Setting
from ..tally import tally_of
from .layer import Layer, Step
from .promise import backward_difference, forward_difference
from .stock import Geometry

Kernel: TypeAlias = Callable[..., Any]
# One pass, or the reason for declining.
_Plan: TypeAlias = Step | str

_PLAIN = frozenset((Tensor, torch.nn.Parameter))
_HALF_TYPES = frozenset((torch.float16, torch.bfloat16))
_SUBCLASS = "a tensor subclass"
# The tracer would record the allocation of the result, and not how it is filled.
_TRACING = "torch.jit.trace"

# `data_ptr` would copy a tensor that is copy-on-write, but older releases have no other.
_address: Callable[[Tensor], int] = getattr(Tensor, "const_data_ptr", Tensor.data_ptr)


def convolution(setting: Setting, original: Kernel) -> Kernel:
    """The kernel for `aten::convolution`."""
    tally = tally_of("torch.convolution")

    def kernel(data: Tensor, w: Tensor, bias: Tensor | None, *geometry: Any) -> Any:
        start = perf_counter_ns()
        plan: Any
        if not (
            type(data) in _PLAIN and type(w) in _PLAIN and (bias is None or type(bias) in _PLAIN)
        ):
            plan = _SUBCLASS
        elif _is_tracing():
            plan = _TRACING
        else:
            extra = None if bias is None else (bias.shape, bias.dtype)
            key = _key(data, w, geometry, setting.algorithm, extra)
            plan = plans.get(key) or _remember(
                key, _plan_forward, _Call(original, (data, w, bias, *geometry), setting)
            )
        if type(plan) is not str:
            step = plan
            result = _empty_strided_cpu(step.shape, step.strides, data.dtype)
            summed = None if bias is None else _summable(bias)
            address = 0 if summed is None else _address(summed)
            x, y = (result, data) if geometry[3] else (data, result)
            if address or summed is None:
                plan = _run(step, _address(x), _address(w), _address(y), address)
            else:  # The core would take the address 0 to mean that there is no bias.
                plan = "a bias that has no memory"
            if plan is None:
                tally.take(perf_counter_ns() - start)
                if setting.checks:
                    arguments = data, w, bias, *geometry
                    difference = partial(forward_difference, original, arguments, result)
                    return checked(Call(tally, original, arguments, {}), difference)
                return result
        tally.decline(plan)
        return original(data, w, bias, *geometry)

    return kernel


def convolution_backward(setting: Setting, original: Kernel) -> Kernel:
    """The kernel for `aten::convolution_backward`."""
    tally = tally_of("torch.convolution_backward")

    def kernel(gradient: Tensor, data: Tensor, w: Tensor, bias_sizes: Any, *rest: Any) -> Any:
        start = perf_counter_ns()
        geometry, wanted = rest[:-1], rest[-1]
        plan: Any
        if not (type(gradient) in _PLAIN and type(data) in _PLAIN and type(w) in _PLAIN):
            plan = _SUBCLASS
        elif _is_tracing():
            plan = _TRACING
        else:
            extra = gradient.shape, gradient.stride(), gradient.dtype
            key = _key(data, w, geometry, setting.algorithm, extra)
            call = _Call(original, (gradient, data, w, bias_sizes, *rest), setting)
            # The input's gradient, and the weight's.
            plan = [
                (plans.get((key, position)) or _remember((key, position), make, call))
                if wanted[position]
                else None
                for position, make in enumerate(_BACKWARD_PLANNERS)
            ]
            plan = next((step for step in plan if type(step) is str), plan)
        if type(plan) is not str:
            results: list[Tensor | None] = [None, None, None]
            steps, plan = plan, None
            for position, step in enumerate(steps):
                if step is None or plan:
                    continue
                result = results[position] = _empty_strided_cpu(
                    step.shape, step.strides, data.dtype
                )
                x, filters = (data, result) if position else (result, w)
                x, y = (gradient, x) if geometry[3] else (x, gradient)
                plan = _run(step, _address(x), _address(filters), _address(y), 0)
            if plan is None:
                if wanted[2]:
                    results[2] = gradient.sum((0, *range(2, gradient.ndim)))
                tally.take(perf_counter_ns() - start)
                if setting.checks:
                    arguments = gradient, data, w, bias_sizes, *rest
                    difference = partial(backward_difference, original, arguments, results)
                    return checked(Call(tally, original, arguments, {}), difference)
                return tuple(results)
        tally.decline(plan)
        return original(gradient, data, w, bias_sizes, *rest)

    return kernel


def _key(data: Tensor, w: Tensor, geometry: Any, algorithm: str | None, extra: Any) -> Hashable:
    return (
        data.shape,
        data.stride(),
        data.dtype,
        w.shape,
        w.stride(),
        w.dtype,
        dumps(geometry, 2),  # Lists cannot be hashed.
        extra,
        algorithm,
        _get_fp32_precision_getter("mkldnn", "conv"),
        get_num_threads(),
        _get_mkldnn_enabled(),  # It sways the strides of stock's results.
        settings_revision(),
    )


def _algorithm(asked: str | None) -> str:
    """A program that has turned to PyTorch's most careful kernels gets the plain sum."""
    is_careful = not _get_mkldnn_enabled() or _get_fp32_precision_getter("mkldnn", "conv") == "ieee"
    return "direct" if is_careful else asked or "auto"


def _summable(bias: Tensor) -> Tensor:
    """The bias as the core reads it: contiguous, and in float32 for the half types."""
    if bias.dtype in _HALF_TYPES:
        bias = bias.float()
    return bias if bias.is_contiguous() else bias.contiguous()


def _run(step: Step, x: int, w: int, y: int, bias: int) -> str | None:
    """Returns a reason if the core cannot read a tensor."""
    try:
        step.run(x, w, y, bias)
    except BufferError as error:
        return str(error)
    return None


class _Call(NamedTuple):
    """A call that has no plan yet."""

    original: Kernel
    arguments: tuple[Any, ...]
    setting: Setting

    def layer(self, tensors: tuple[Tensor, Tensor, Tensor | None], geometry: Any) -> Layer:
        fields = (tuple(field) if isinstance(field, list) else field for field in geometry)
        return Layer(tensors, Geometry._make(fields), _algorithm(self.setting.algorithm))


def _remember(key: Hashable, make_plan: Callable[[_Call], _Plan], call: _Call) -> _Plan:
    try:
        return remember(key, make_plan(call), size=2)  # Its key alone holds six shapes.
    except Declined as declined:
        return remember(key, str(declined))


def _plan_forward(call: _Call) -> _Plan:
    data, w, bias, *geometry = call.arguments
    layer = call.layer((data, w, bias), geometry)
    return layer.forward(call.original(*call.arguments) if layer.has_uncertain_strides else None)


def _plan_backward(position: int, call: _Call) -> _Plan:
    gradient, data, w, _, *geometry, _ = call.arguments
    layer = call.layer((data, w, None), geometry)
    if (gradient.shape, gradient.dtype) != (layer.output_shape, data.dtype):
        raise Declined("a gradient that does not fit the layer")
    like = call.original(*call.arguments)[position] if layer.has_uncertain_strides else None
    return (layer.weight_gradient if position else layer.input_gradient)(gradient.stride(), like)


_BACKWARD_PLANNERS = partial(_plan_backward, 0), partial(_plan_backward, 1)
