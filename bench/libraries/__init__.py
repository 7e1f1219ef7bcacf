"""An adapter for each library. A peer's adapter is imported only in that peer's own process.

An adapter has `start(threads)`, which returns the library's version. For convolutions it has
`prepare(job)`, whose `read` gives the whole result with its axes in NCHW or OIHW order. For the
drop-ins suite it has `prepare_drop_in(case, way)`, which returns the call to time.
"""

import importlib
import importlib.util
from dataclasses import dataclass
from types import ModuleType


@dataclass(frozen=True)
class Peer:
    """Another library that runs convolution layers, in the data formats that it is made for."""

    library: str
    modules: tuple[str, ...]
    formats: tuple[str, ...]
    environment: tuple[tuple[str, str], ...] = ()

    @property
    def installed(self) -> bool:
        return all(importlib.util.find_spec(module) for module in self.modules)


def _tensorflow(onednn: str) -> Peer:
    environment = (("TF_ENABLE_ONEDNN_OPTS", onednn),)
    return Peer("tensorflow", ("tensorflow",), ("channels_last",), environment)


PEERS = {
    "torch": Peer("torch", ("torch",), ("channels_last", "channels_first")),
    # TensorFlow has two sets of kernels. Its default varies by CPU and neither wins everywhere.
    "tensorflow": _tensorflow(onednn="0"),
    "tensorflow-onednn": _tensorflow(onednn="1"),
    "jax": Peer("jax", ("jax",), ("channels_last",)),
    "onnxruntime": Peer("onnxruntime", ("onnx", "onnxruntime"), ("channels_first",)),
    "openvino": Peer("openvino", ("openvino",), ("channels_first",)),
    "ncnn": Peer("ncnn", ("ncnn",), ("channels_first",)),
}


def load(library: str) -> ModuleType:
    return importlib.import_module(f"bench.libraries.{library}_adapter")
