"""The same bits at any thread count, under either col2im strategy, and in any batch."""

import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

import fastconv
from layers import (
    COL2IM,
    FORMATS,
    PASSES,
    ROUTES,
    TINY_CACHES,
    Arrays,
    Layer,
    assert_equal,
    bind,
    normal,
    plan,
    run,
    tuned,
)

# Large enough that the planner uses its threads.
LAYERS = {
    "dense": Layer((23, 29), inputs=37, outputs=41, batch=3),
    "one-image": Layer((45, 43), inputs=24, outputs=40, batch=1, stride=2),
    "pointwise": Layer((20, 21), kernel=1, inputs=130, outputs=70, batch=3),
    "few-channels": Layer((70, 75), kernel=5, inputs=3, outputs=10),
    "depthwise": Layer((40, 45), inputs=1, outputs=1, groups=50, batch=4),
    "volume": Layer((7, 12, 13), inputs=9, outputs=11, groups=2),
}


@pytest.mark.parametrize("caches", [{}, TINY_CACHES], ids=["real", "tiny"])
@pytest.mark.parametrize("data_format", FORMATS)
@pytest.mark.parametrize("kind", LAYERS)
def test_thread_count_does_not_change_the_bits(kind, data_format, caches):
    layer = LAYERS[kind]
    arrays = normal(layer)
    routes = (*ROUTES, *((name, "auto") for name in PASSES), ("backprop_input", "col2im"))
    with tuned(**caches):
        for name, algorithm in routes:
            call = bind(layer, name, arrays, data_format, algorithm=algorithm)
            results = set()
            for threads in (1, 2, 3, 7):
                fastconv.set_num_threads(threads)
                results.add(call().tobytes())
            assert len(results) == 1, (name, algorithm)


@pytest.mark.parametrize(("name", "algorithm"), ROUTES)
def test_threads_are_really_used(name, algorithm):
    fastconv.set_num_threads(3)
    layer = LAYERS["dense"]
    assert plan(bind(layer, name, normal(layer), algorithm=algorithm)).threads > 1


@pytest.mark.parametrize("data_format", FORMATS)
@pytest.mark.parametrize("kind", LAYERS)
def test_col2im_strategies_give_the_same_bits(kind, data_format):
    layer = LAYERS[kind]
    arrays = normal(layer)
    assert_equal(*(run(layer, "backprop_input", arrays, data_format, algorithm=a) for a in COL2IM))


@pytest.mark.parametrize("data_format", FORMATS)
@pytest.mark.parametrize(("name", "algorithm"), [r for r in ROUTES if r[0] != "backprop_filter"])
@pytest.mark.parametrize("kind", LAYERS)
def test_a_sample_has_the_same_bits_in_any_batch(kind, name, algorithm, data_format):
    layer = replace(LAYERS[kind], batch=17, size=tuple(n // 3 for n in LAYERS[kind].size))
    x, w, dy = arrays = normal(layer)
    whole = run(layer, name, arrays, data_format, algorithm=algorithm)
    for sample in (slice(0, 1), slice(7, 8), slice(16, 17)):
        part = Arrays(x[sample], w, dy[sample])
        assert_equal(run(layer, name, part, data_format, algorithm=algorithm), whole[sample])


def test_calls_from_many_python_threads():
    layer = LAYERS["dense"]
    calls = [bind(layer, name, normal(layer), algorithm=algorithm) for name, algorithm in ROUTES]
    wanted = [call().tobytes() for call in calls]

    def work(index):
        fastconv.set_num_threads(1 + index % 4)
        return calls[index % len(calls)]().tobytes() == wanted[index % len(calls)]

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, range(60)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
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
