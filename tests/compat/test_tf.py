"""What can be checked of fastconv.compat.tf without TensorFlow."""

import pickle

import numpy as np
import pytest

from fastconv.compat import tf as front
from fastconv.compat.tf import v1
from support.fronts import assert_same

X, W = np.ones((1, 5, 5, 2)), np.ones((3, 3, 2, 2))


@pytest.mark.parametrize("name", front.__all__)
def test_functions_unpickle(name):
    # A pickle that names the front itself as the function's module.
    assert pickle.loads(f"cfastconv.compat.tf\n{name}\n.".encode()) is getattr(front, name)
    for function in (getattr(front, name), getattr(v1, name)):
        assert pickle.loads(pickle.dumps(function)) is function


def test_both_orders_and_both_sets_of_keywords():
    wanted = np.full((1, 1, 1, 2), 18.0)
    assert_same(front.conv2d(X, W, 1, "VALID", None, 2), wanted)
    assert_same(v1.conv2d(X, W, 1, "VALID", True, None, 2), wanted)
    assert_same(v1.convolution(X, W, "VALID", 1, 2), wanted)
    assert_same(front.convolution(X, filter=W, dilation_rate=2), wanted)
    options = {"padding": "VALID", "dilations": 2, "use_cudnn_on_gpu": False}
    assert_same(front.conv2d(X, filter=W, strides=1, **options), wanted)


@pytest.mark.parametrize("module", [front, v1])
def test_an_argument_and_its_older_name_together(module):
    with pytest.raises(ValueError, match="dilations or rate, not both"):
        module.depthwise_conv2d(X, W, 1, "SAME", dilations=2, rate=2)
    with pytest.raises(ValueError, match="filters or filter, not both"):
        module.conv2d(X, filter=W, filters=W, strides=1, padding="SAME")


@pytest.mark.parametrize("module", [front, v1])
def test_a_missing_filter(module):
    with pytest.raises(TypeError, match=r"conv2d\(\) .*filter"):
        module.conv2d(X, strides=1, padding="SAME")
