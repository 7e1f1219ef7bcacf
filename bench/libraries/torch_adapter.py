"""PyTorch, on its own tensors in the row's memory format."""

import functools
from collections.abc import Callable

import torch

from bench.harness.jobs import Array, Prepared
from bench.workloads.convolution.job import ConvolutionJob


def start(threads: int) -> str:
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    return str(torch.__version__)


def prepare(job: ConvolutionJob) -> Prepared:
    case, layer = job.case, job.case.layer
    # There is no 1-D channels-last format, so 1-D runs as 2-D of height one.
    lift = int(layer.rank == 1)
    memory_format = torch.contiguous_format
    if case.channels_last:
        memory_format = torch.channels_last_3d if layer.rank == 3 else torch.channels_last

    def tensor(role: str) -> torch.Tensor:
        view = torch.from_numpy(case.to_channels_first(role, case.operand(role)))
        return (view.unsqueeze(2) if lift else view).clone(memory_format=memory_format)

    def read(result: torch.Tensor) -> Array:
        return (result.squeeze(2) if lift else result).numpy()

    x, w = tensor("x"), tensor("w")
    stride, dilation = (1,) * lift + layer.stride, (1,) * lift + layer.dilation
    padding = (0,) * lift + layer.padding
    geometry = (stride, padding, dilation, False, (0,) * len(stride), layer.groups)
    if case.pass_name == "forward":
        return Prepared(functools.partial(torch.convolution, x, w, None, *geometry), read)

    # PyTorch's autograd calls this operation. The wrappers in torch.nn.grad would lose the memory
    # format and make copies.
    backward: Callable[..., list[torch.Tensor]] = torch.ops.aten.convolution_backward.default
    index = int(case.pass_name == "backprop_filter")
    wanted = (index == 0, index == 1, False)
    call = functools.partial(backward, tensor("dy"), x, w, None, *geometry, wanted)
    return Prepared(call, lambda results: read(results[index]))
