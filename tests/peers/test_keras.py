"""conv_transpose's named paddings against Keras."""

import itertools

import keras
import numpy as np
import pytest

import fastconv
from support.fronts import assert_same, whole_numbers


@pytest.mark.parametrize("padding", ["valid", "same"])
@pytest.mark.parametrize(("stride", "dilation"), [(1, 1), (2, 1), (3, 1), (1, 2), (2, 2), (3, 2)])
def test_transposed_lengths_and_values(padding, stride, dilation):
    random = np.random.default_rng(0)
    for length, taps, extra in itertools.product([4, 5], [1, 2, 3, 4], [None, *range(stride)]):
        x, w = whole_numbers(random, (1, length, 2)), whole_numbers(random, (taps, 3, 2))
        expected = keras.ops.conv_transpose(x, w, stride, padding, extra, dilation_rate=dilation)
        options = {"stride": stride, "padding": padding, "dilation": dilation}
        assert_same(fastconv.conv_transpose(x, w, output_padding=extra, **options), expected)
