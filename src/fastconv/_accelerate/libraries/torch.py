"""PyTorch's CPU convolution and its backward, through the dispatcher."""

import functools
import operator
from types import CodeType, ModuleType
from typing import Any

from ..library import Setting, Undo, Unsupported
from ..stand_in import code_of_stand_ins

_HOOKS = (
    "library.get_kernel",
    "_C._select_conv_backend",
    "_C._conv_determine_backend_memory_format",
    "_C._get_mkldnn_enabled",
    "_C._get_fp32_precision_getter",
    "_C._is_tracing",
    "_C._dynamo.guards._empty_strided_cpu",
    "_C._dynamo.eval_frame.set_code_exec_strategy",
    "_C._dynamo.eval_frame._FrameExecStrategy",
    "_C._dynamo.eval_frame._FrameAction",
)

# The dispatcher frees a kernel that is removed, even while another thread is in it. A handle keeps
# it alive.
_handles: list[Any] = []


def install(torch: ModuleType, setting: Setting) -> Undo:
    for hook in _HOOKS:
        try:
            operator.attrgetter(hook)(torch)
        except AttributeError:
            raise Unsupported(
                f"PyTorch {torch.__version__} lacks torch.{hook}, which the switch needs: "
                "use PyTorch 2.9 or later"
            ) from None
    from ..pytorch import kernels

    # Dynamo compiles NumPy code too, and would spend seconds on a switched SciPy function's.
    _hide_from_dynamo(torch, code_of_stand_ins())
    library = torch.library.Library("aten", "IMPL")
    keys = torch.DispatchKeySet(torch.DispatchKey.CPU)
    for make in (kernels.convolution, kernels.convolution_backward):
        name = f"aten::{make.__name__}"
        original = functools.partial(torch.library.get_kernel(name, "CPU").call_boxed, keys)
        kernel = make(setting, original)
        _hide_from_dynamo(torch, kernel.__code__)
        library.impl(name, kernel, "CPU")
        _handles.append(torch.library.get_kernel(name, "CPU"))
    undo: Undo = library._destroy
    return undo


def _hide_from_dynamo(torch: ModuleType, code: CodeType) -> None:
    """Keep torch.compile out of a function and all that it calls.

    Where part of a compiled function runs eagerly, Dynamo compiles each Python frame below it.
    `torch.compiler.disable` would stop that too, but it imports Dynamo and adds to every call.
    """
    frames = torch._C._dynamo.eval_frame
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(code, frames._FrameExecStrategy(skip, skip))
