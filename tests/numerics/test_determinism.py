"""The same bits at any thread count, under any strategy, and in any batch."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import fastconv
from support.checks import assert_equal
from support.layers import Arrays, Layer, normal
from support.machines import MACHINES, TINY_CACHES
from support.passes import IMAGE_PASSES, bind, plan, run, unallocated
from support.routes import EVERY_ROUTE, METHODS, WAYS, Way, cases, each_way
from support.system import needs_fork
from support.winograd_cases import VARIED_LAYERS

pytestmark = pytest.mark.unsanitized

# Large enough that the planner uses its threads.
LAYERS = {
    "dense": Layer((23, 29), inputs=37, outputs=41, batch=3),
    "one-image": Layer((45, 43), inputs=24, outputs=40, batch=1, stride=2),
    "pointwise": Layer((20, 21), kernel=1, inputs=130, outputs=70, batch=3),
    "few-channels": Layer((70, 75), kernel=5, inputs=3, outputs=10),
    "depthwise": Layer((36, 51), inputs=1, outputs=1, groups=50, batch=4),
    "narrow-groups": Layer((16, 22), inputs=2, outputs=4, groups=42, batch=1),
    "volume": Layer((7, 12, 13), inputs=9, outputs=11, groups=2),
    "whole-vectors": Layer((25, 27), inputs=16, outputs=32, groups=2, dilation=(2, 3)),
    "signal": Layer((900,), 7, inputs=32, outputs=32),
}
# A method that rounds differently cuts a layer into tiles, so these have more kinds of tile.
TILED = (
    Layer((45, 43), 4, inputs=32, outputs=48, batch=1, stride=2),
    Layer((5, 12, 13), inputs=17, outputs=19),
)


def layers_for(way):
    """A forced method is slow on layers that do not suit it, so it gets only a few."""
    if way.method == "nested_winograd":
        return [Layer((13, 18, 19), inputs=17, outputs=19)]
    if way.method:
        return [LAYERS["depthwise"], LAYERS["narrow-groups"], LAYERS["whole-vectors"]]
    return [*LAYERS.values(), *(() if way.is_plain_sum else TILED)]


@pytest.mark.parametrize("caches", [{}, TINY_CACHES], ids=["usual", "tiny"])
@each_way
def test_thread_count_does_not_change_the_bits(way, caches):
    with way.forced(**caches):
        for layer, name, data_format in cases(way, layers_for(way), least=2):
            datasets = [normal(layer)]
            if not way.is_plain_sum:  # Such a method redoes what an infinity spoils.
                datasets.append(spoiled := normal(layer))
                spoiled.x.flat[1000] = spoiled.dy.flat[1000] = np.inf
            for arrays in datasets:
                call = bind(layer, name, arrays, data_format, algorithm=way.algorithm)
                results = set()
                for threads in (1, 2, 3, 7):
                    fastconv.set_num_threads(threads)
                    results.add(call().tobytes())
                assert len(results) == 1, (layer, name, data_format)


@pytest.mark.thorough
@pytest.mark.parametrize("machine", MACHINES)
def test_threads_are_really_used(machine):
    fastconv.set_num_threads(7)
    for way in WAYS:
        with way.forced(**MACHINES[machine]):
            for layer, name, data_format in cases(way, layers_for(way), least=2):
                call = unallocated(layer, name, data_format=data_format, algorithm=way.algorithm)
                # A shard gives each thread whole images.
                described = plan(call)
                assert described.threads > 1 or described.shard_size == 1, (way, layer, name)


@pytest.mark.parametrize("method", [m for m in METHODS if m.strategies], ids=lambda m: m.name)
def test_strategies_give_the_same_bits(method):
    for layer, name, data_format in cases(Way(method.algorithm), LAYERS.values(), least=8):
        arrays = normal(layer)
        results = (run(layer, name, arrays, data_format, algorithm=a) for a in method.strategies)
        assert len({result.tobytes() for result in results}) == 1, (layer, name, data_format)


# The algorithm that "auto" takes may depend on the batch.
@pytest.mark.parametrize("way", [way for way in WAYS if way.algorithm != "auto"], ids=str)
def test_a_sample_has_the_same_bits_in_any_batch(way):
    small = [replace(layer, size=tuple(n // 3 for n in layer.size)) for layer in layers_for(way)]
    layers = [replace(layer, batch=17) for layer in (*small, *VARIED_LAYERS)]
    with way.forced():
        for layer, name, data_format in cases(way, layers, names=IMAGE_PASSES, least=2):
            x, w, dy = arrays = normal(layer)
            x[7].flat[0] = dy[7].flat[0] = np.nan
            whole = run(layer, name, arrays, data_format, algorithm=way.algorithm)
            for samples in (slice(0, 1), slice(7, 8), slice(5, 10), slice(14, 17)):
                part = Arrays(x[samples], w, dy[samples])
                got = run(layer, name, part, data_format, algorithm=way.algorithm)
                assert_equal(got, whole[samples], f"{layer} {name} {data_format}")


def test_calls_from_many_python_threads():
    layer = LAYERS["dense"]
    calls = [
        bind(layer, name, normal(layer), algorithm=algorithm) for name, algorithm in EVERY_ROUTE
    ]
    wanted = [call().tobytes() for call in calls]

    def work(index):
        fastconv.set_num_threads(1 + index % 4)
        return calls[index % len(calls)]().tobytes() == wanted[index % len(calls)]

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, range(60)))


@needs_fork
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_has_a_working_pool():
    fastconv.set_num_threads(3)
    call = bind(LAYERS["dense"], "backprop_input", normal(LAYERS["dense"]))
    wanted = call().tobytes()

    def child():
        assert call().tobytes() == wanted

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(timeout=60)  # Only a guard against a hang.
    assert process.exitcode == 0
