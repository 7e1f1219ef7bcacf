"""Winograd: the same bits at any thread count and in any batch."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import fastconv
from layers import (
    FORMATS,
    MACHINES,
    PASSES,
    Arrays,
    Layer,
    assert_equal,
    bind,
    normal,
    plan,
    tuned,
)
from winograd_cases import (
    IMAGE_PASSES,
    LAYERS,
    VARIED,
    both_caches,
    both_formats,
    unallocated,
    winograd,
)

# Large enough that the planner uses its threads.
THREADED = {
    "dense": Layer((23, 29), inputs=37, outputs=41, batch=3),
    "one-image": Layer((45, 43), 4, inputs=32, outputs=48, batch=1, stride=2),
    "dilated": Layer((25, 27), inputs=16, outputs=24, groups=2, dilation=(2, 3)),
    "volume": Layer((5, 12, 13), inputs=17, outputs=19),
    "signal": Layer((900,), 7, inputs=32, outputs=32),
}


@pytest.mark.parametrize("machine", MACHINES)
def test_these_layers_are_threaded_on_every_machine(machine):
    fastconv.set_num_threads(7)
    with tuned(**MACHINES[machine]):
        for kind, name, data_format in itertools.product(THREADED, PASSES, FORMATS):
            call = unallocated(THREADED[kind], name, data_format=data_format, algorithm="winograd")
            assert plan(call).threads > 1, (kind, name, data_format)


@both_caches
@both_formats
@pytest.mark.parametrize("kind", THREADED)
def test_thread_count_does_not_change_the_bits(kind, data_format, caches):
    layer = THREADED[kind]
    arrays, spoiled = normal(layer), normal(layer)
    spoiled.x.flat[1000] = spoiled.dy.flat[1000] = np.inf
    with tuned(**caches):
        for name, operands in itertools.product(PASSES, (arrays, spoiled)):
            call = bind(layer, name, operands, data_format, algorithm="winograd")
            results = set()
            for threads in (1, 2, 3, 7):
                fastconv.set_num_threads(threads)
                results.add(call().tobytes())
            assert len(results) == 1, name


@both_formats
@pytest.mark.parametrize("name", IMAGE_PASSES)
@pytest.mark.parametrize("kind", VARIED)
def test_a_sample_has_the_same_bits_in_any_batch(kind, name, data_format):
    layer = replace(LAYERS[kind], batch=17)
    x, w, dy = arrays = normal(layer)
    x[7].flat[0] = dy[7].flat[0] = np.nan
    whole = winograd(layer, name, arrays, data_format)
    for samples in (slice(0, 1), slice(7, 8), slice(5, 10), slice(14, 17)):
        part = Arrays(x[samples], w, dy[samples])
        assert_equal(winograd(layer, name, part, data_format), whole[samples])
