"""Fast CPU convolutions, their gradients and their transposes, for NumPy arrays.

`accelerate` puts them under an unchanged NumPy, SciPy or PyTorch program, and `fastconv.compat`
offers them with the interfaces of other libraries.

Example:
    >>> import numpy as np
    >>> import fastconv
    >>> x = np.ones((8, 56, 56, 64), np.float32)  # batch, height, width, channels
    >>> w = np.ones((3, 3, 64, 128), np.float32)  # height, width, channels in, channels out
    >>> fastconv.conv(x, w, stride=2, padding="same").shape
    (8, 28, 28, 128)
"""

import _fastconv_hook as _hook

# A program may set variables that NumPy reads as it loads, so the runner must not load it first.
if not _hook.is_starting_the_runner():
    from ._explain import Plan, explain
    from ._operations import conv, conv_backprop_filter, conv_backprop_input, conv_transpose
    from ._packed_filter import PackedFilter
    from ._runtime import threadpoolctl as _threadpoolctl  # noqa: F401 (imported for its effect)
    from ._runtime.names import publish as _publish
    from ._settings import get_num_threads, set_num_threads, show_config
    from ._shapes import conv_output_shape, conv_transpose_output_shape
    from ._version import __version__

    __all__ = [
        "PackedFilter",
        "Plan",
        "__version__",
        "accelerate",
        "col2im",
        "conv",
        "conv_backprop_filter",
        "conv_backprop_input",
        "conv_output_shape",
        "conv_transpose",
        "conv_transpose_output_shape",
        "explain",
        "get_num_threads",
        "im2col",
        "set_num_threads",
        "show_config",
    ]
    _publish(globals())

if _hook.TYPE_CHECKING:
    from ._accelerate.switch import accelerate
    from ._columns import col2im, im2col
else:
    # These are loaded when they are first asked for, so that other users do not pay for them.

    def __getattr__(name: str) -> object:
        if name == "accelerate":
            from ._accelerate import switch as home
        elif name in ("col2im", "im2col"):
            from . import _columns as home
        elif name in ("load_ipython_extension", "unload_ipython_extension"):
            from ._accelerate import ipython as home
        else:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = getattr(home, name)
        # A public name is kept, so that later lookups do not pay for this call.
        if name in __all__:
            globals()[name] = value
            _publish(globals())
        return value

    def __dir__() -> list[str]:
        return list({*globals(), *__all__})
