"""The convolutions of `tf.nn` and `tf.compat.v1.nn`, on NumPy arrays.

Each takes the keywords of both. Where the two order their parameters differently, the order here
is that of `tf.nn`, and the module `v1` has the other.

TensorFlow itself is not needed. `name` and `use_cudnn_on_gpu` are accepted and ignored.

Example:
    >>> import numpy as np
    >>> from fastconv.compat import tf as nn
    >>> x, w = np.ones((2, 9, 9, 3), np.float32), np.ones((3, 3, 3, 8), np.float32)
    >>> nn.conv2d(x, w, strides=[1, 2, 2, 1], padding="SAME").shape
    (2, 5, 5, 8)
"""

from ..._inner import publish as _publish
from ._depthwise import (
    depthwise_conv2d,
    depthwise_conv2d_backprop_filter,
    depthwise_conv2d_backprop_input,
    depthwise_conv2d_native,
    separable_conv2d,
)
from ._forward import atrous_conv2d, conv1d, conv2d, conv3d, convolution
from ._gradients import conv2d_backprop_filter, conv2d_backprop_input, conv3d_backprop_filter
from ._transposed import (
    atrous_conv2d_transpose,
    conv1d_transpose,
    conv2d_transpose,
    conv3d_transpose,
    conv_transpose,
)

__all__ = [
    "atrous_conv2d",
    "atrous_conv2d_transpose",
    "conv1d",
    "conv1d_transpose",
    "conv2d",
    "conv2d_backprop_filter",
    "conv2d_backprop_input",
    "conv2d_transpose",
    "conv3d",
    "conv3d_backprop_filter",
    "conv3d_backprop_filter_v2",
    "conv3d_transpose",
    "conv_transpose",
    "convolution",
    "depthwise_conv2d",
    "depthwise_conv2d_backprop_filter",
    "depthwise_conv2d_backprop_input",
    "depthwise_conv2d_native",
    "depthwise_conv2d_native_backprop_filter",
    "depthwise_conv2d_native_backprop_input",
    "separable_conv2d",
]

conv3d_backprop_filter_v2 = conv3d_backprop_filter
depthwise_conv2d_native_backprop_filter = depthwise_conv2d_backprop_filter
depthwise_conv2d_native_backprop_input = depthwise_conv2d_backprop_input
_publish(globals())
