"""Fast CPU convolutions, their gradients and their transposes, for NumPy arrays."""

from ._columns import col2im, im2col
from ._explain import Plan, explain
from ._operations import conv, conv_backprop_filter, conv_backprop_input, conv_transpose
from ._packed_filter import PackedFilter
from ._runtime import threadpoolctl as _threadpoolctl  # noqa: F401 (imported for its effect)
from ._settings import get_num_threads, set_num_threads, show_config
from ._shapes import conv_output_shape, conv_transpose_output_shape
from ._version import __version__

__all__ = [
    "PackedFilter",
    "Plan",
    "__version__",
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
