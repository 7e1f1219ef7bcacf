"""conv_transpose's named paddings against Keras."""

import importlib
import itertools

import numpy as np
import pytest

import fastconv
from fronts import assert_same, whole_numbers


@pytest.fixture(scope="module")
def keras(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        # The TensorFlow backend refuses dilation, and some output paddings.
        patch.setenv("KERAS_BACKEND", "torch")
        patch.setenv("KERAS_HOME", str(tmp_path_factory.mktemp("keras")))
        return importlib.import_module("keras")


@pytest.mark.parametrize("padding", ["valid", "same"])
@pytest.mark.parametrize(("stride", "dilation"), [(1, 1), (2, 1), (3, 1), (1, 2), (2, 2), (3, 2)])
def test_transposed_lengths_and_values(keras, padding, stride, dilation):
    random = np.random.default_rng(0)
    for length, taps, extra in itertools.product([4, 5], [1, 2, 3, 4], [None, *range(stride)]):
        x, w = whole_numbers(random, (1, length, 2)), whole_numbers(random, (taps, 3, 2))
        expected = keras.ops.conv_transpose(x, w, stride, padding, extra, dilation_rate=dilation)
        options = {"stride": stride, "padding": padding, "dilation": dilation}
        assert_same(fastconv.conv_transpose(x, w, output_padding=extra, **options), expected)
