"""A training step or an inference of one network, in whichever memory format is faster."""

from __future__ import annotations

import contextlib
import copy
import timeit
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import nn

from bench.harness.jobs import Array, Prepared
from bench.workloads.models.architectures import ARCHITECTURES

if TYPE_CHECKING:
    from bench.workloads.models.jobs import TorchJob

_FORMATS = {"channels_first": torch.contiguous_format, "channels_last": torch.channels_last}

# The network's output, and the gradient of its first filter if it is being trained.
_Step = Callable[[], list[torch.Tensor]]


def prepare(job: TorchJob) -> Prepared:
    model, images = _model_and_images(job)
    steps = {name: _step(job, model, images, form) for name, form in _FORMATS.items()}
    with _counted(job, model, calls=3 * len(steps)):
        times = {name: min(timeit.repeat(step, number=1, repeat=3)) for name, step in steps.items()}
    best = min(times, key=times.__getitem__)
    return Prepared(steps[best], _read, best)


def expected(job: TorchJob) -> Array:
    torch.set_num_threads(1)  # The main process is never stopped, so it may keep no workers.
    return _read(_step(job, *_model_and_images(job), torch.channels_last)())


@contextlib.contextmanager
def _counted(job: TorchJob, model: nn.Module, calls: int) -> Iterator[None]:
    """A switched process fails unless every convolution of these steps runs on fastconv."""
    if not job.switched:
        yield
        return
    import fastconv

    with fastconv.accelerate("torch") as switch:
        yield
    layers = sum(isinstance(module, nn.Conv2d | nn.ConvTranspose2d) for module in model.modules())
    wanted = calls * layers * (2 if job.training else 1)
    if switch.taken.total() != wanted or switch.declined:
        raise AssertionError(f"{switch!r}, but the steps have {wanted} calls")


def _model_and_images(job: TorchJob) -> tuple[nn.Module, torch.Tensor]:
    torch.manual_seed(0)
    model, images = ARCHITECTURES[job.network](), torch.randn(job.batch, 3, job.side, job.side)
    for module in model.modules():
        if isinstance(module, nn.Conv2d):
            nn.init.kaiming_normal_(module.weight)
        elif isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
    if not job.training:
        with torch.no_grad():  # Without statistics, values would shrink into the slow subnormals.
            model(images)
    return model.train(job.training), images


def _step(
    job: TorchJob, model: nn.Module, images: torch.Tensor, form: torch.memory_format
) -> _Step:
    model, images = copy.deepcopy(model).to(memory_format=form), images.to(memory_format=form)
    # With a rate of 0 the update takes its usual time, and every step has the same result.
    optimizer = torch.optim.SGD(model.parameters(), lr=0.0)

    def infer() -> list[torch.Tensor]:
        with torch.inference_mode():
            return [model(images)]

    def train() -> list[torch.Tensor]:
        optimizer.zero_grad()
        with torch.enable_grad():
            output = model(images)
            output.square().mean().backward()
        optimizer.step()
        return [output.detach(), next(model.parameters()).grad]

    return train if job.training else infer


def _read(tensors: list[torch.Tensor]) -> Array:
    """Each tensor's direction, so that all count alike."""
    return np.concatenate([(tensor / tensor.norm()).flatten().numpy() for tensor in tensors])
