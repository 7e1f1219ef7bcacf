"""Weights for the ResNet-18 of examples/, for tests that need no download."""

import functools

import numpy as np
from examples import resnet


@functools.cache
def made_up_weights():
    """Random ones that keep every layer's values near 1."""
    random, weights = np.random.default_rng(0), {}
    for name, shape in resnet.weight_shapes().items():
        values = random.random(shape, np.float32) - 0.5
        if len(shape) > 1:
            values *= (12 / values[0].size) ** 0.5
        elif name.endswith(("weight", "running_var")):
            values += 1
        weights[name] = values
    return weights
