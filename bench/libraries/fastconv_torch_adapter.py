"""PyTorch with the switch on."""

import fastconv
from bench.libraries import torch_adapter


def start(threads: int) -> str:
    fastconv.accelerate("torch")
    return f"{fastconv.__version__} under {torch_adapter.start(threads)}"
