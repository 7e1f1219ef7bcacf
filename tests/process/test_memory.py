"""Resident size, and life under a cap on memory."""

import contextlib
import itertools
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import fastconv
from fastconv import _fastconv
from fastconv._engine import cache as _cache
from fastconv.compat.scipy import ndimage
from support.checks import check_exact
from support.layers import Layer, ones, small_integers
from support.machines import MIB
from support.passes import PASSES, bind, plan
from support.processes import isolated
from support.routes import EVERY_ROUTE, METHODS
from support.selections import centred, planned
from support.system import needs_memory_cap, peak_growth, resident_bytes, spare_memory, thread_count

pytestmark = [
    pytest.mark.skipif(sys.platform not in ("linux", "win32"), reason="needs Linux or Windows"),
    pytest.mark.thorough,
    pytest.mark.unsanitized,
]

MOST = 2**31 - 1
THREADED = Layer((45, 43), inputs=24, outputs=40)


@isolated
def test_memory_is_flat_over_5000_shapes():
    _cache.CACHE_ENTRIES = 1024  # A small cache turns over several times in a short test.
    w = fastconv.PackedFilter(ones(3, 3, 4, 4))
    sizes = []
    for height, width in itertools.product(range(3, 53), range(3, 103)):
        function = (fastconv.conv, fastconv.conv_transpose)[width % 2]
        function(ones(1, height, width, 4), w)
        sizes.append(resident_bytes())
    # By then the cache of plans has been full once.
    assert max(sizes) - max(sizes[:1500]) < 4 * MIB


@isolated
def test_a_thread_that_ends_gives_back_its_scratch():
    fastconv.set_num_threads(1)
    _fastconv.poison_workspace(True)  # So that all scratch is resident.
    sizes = []
    for _ in range(60):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(fastconv.conv, ones(1, 9, 9, 256), ones(3, 3, 256, 128)).result()
        sizes.append(resident_bytes())
    # Each call packs more than 1 MiB of weights.
    assert sizes[-1] - sizes[9] < 16 * MIB


def plan_length(length):
    fastconv.conv(np.empty((0, length, 1)), np.empty((1, 1, 1)))


@isolated
def test_a_full_cache_holds_8000_plans_in_bounded_memory():
    before = resident_bytes()
    for length in range(_cache.CACHE_ENTRIES + 500):
        plan_length(length)
    assert len(_cache.plans) == _cache.CACHE_ENTRIES >= 8000
    assert resident_bytes() - before < 48 * MIB


@pytest.fixture
def small_cache(monkeypatch):
    _cache.plans.clear()
    monkeypatch.setattr(_cache, "CACHE_ENTRIES", 200)


def test_a_loop_just_longer_than_the_cache_mostly_hits(small_cache):
    for length in [*range(210)] * 3:
        plan_length(length)
    misses = 0
    for length in range(210):
        before = set(_cache.plans)
        plan_length(length)
        misses += set(_cache.plans) != before
    # About 20 are expected. Emptying the cache, or evicting the oldest, would miss all 210.
    assert 10 <= misses < 70


def test_threads_may_evict_at_once(small_cache):
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(plan_length, range(2000)))
    finally:
        sys.setswitchinterval(interval)
    plan_length(2000)
    assert len(_cache.plans) == 200


@isolated
def test_workspace_is_bounded_at_ten_times_the_usual_image():
    fastconv.set_num_threads(2)
    _fastconv.poison_workspace(True)  # So that all scratch is resident.
    layer = Layer((2240, 2240), inputs=2, outputs=2, batch=1)
    arrays = [np.ones(s, np.float16) for s in (layer.x_shape, layer.w_shape, layer.y_shape)]
    outs = dict(zip(PASSES, map(np.ones_like, (arrays[2], *arrays[:2])), strict=True))

    def run_every_route():
        for name, algorithm in EVERY_ROUTE:
            call = bind(layer, name, arrays, "channels_first", np.asarray, algorithm=algorithm)
            call(out=outs[name])

    assert peak_growth(run_every_route) < 2 * 16 * MIB


@needs_memory_cap
@isolated
def test_a_failed_allocation_is_a_memory_error():
    fastconv.set_num_threads(1)
    with spare_memory(8 * MIB), pytest.raises(MemoryError):
        fastconv.conv(ones(1, 9, 9, 3), ones(3, 3, 3, 3))  # No room for scratch.
    check_exact(Layer((9, 9)))
    large = ones(3, 3, 2048, 1024)
    packed = fastconv.PackedFilter(large)
    calls = [
        partial(fastconv.conv, ones(1, 2**14, 2**14, 1), ones(1, 1, 1, 1)),  # The result.
        partial(fastconv.conv, np.broadcast_to(np.uint8(1), (1, 2**28, 1)), ones(2**28, 1, 1)),
        partial(fastconv.conv, ones(1, 3, 3, 2048), packed),  # The packed form.
        partial(fastconv.PackedFilter, large),
        partial(fastconv.im2col, ones(1, 2**12, 2**12, 1), 3),
    ]
    with spare_memory(32 * MIB):
        for call in calls:
            with pytest.raises(MemoryError):
                call()
            check_exact(Layer((9, 9)))
    assert (fastconv.conv(ones(1, 3, 3, 2048), packed, algorithm="direct") == 9 * 2048).all()


@needs_memory_cap
@isolated
def test_a_result_too_large_is_refused_before_anything_is_copied():
    def narrow(*shape):
        return np.broadcast_to(np.uint8(1), shape)

    x, packed = narrow(1, 2**20, 4), fastconv.PackedFilter(narrow(1, 4, 2**18))
    # The core cannot write this byte order, so it needs a second result beside this one.
    swapped = np.empty((1, 2**20, 256), np.dtype(np.float32).newbyteorder())
    calls = [
        partial(fastconv.conv, x, ones(1, 4, 4096)),
        partial(fastconv.conv, ones(1, 2**20, 4), packed),
        partial(fastconv.conv, ones(1, 2**10, 1), ones(1, 1, 2**22), narrow(2**22)),
        partial(fastconv.conv, x, ones(1, 4, 256), out=swapped),
        partial(fastconv.conv_transpose, x, ones(1, 4096, 4)),
        partial(fastconv.conv_backprop_input, x, ones(1, 4096, 4), (1, 2**20, 4096)),
        partial(fastconv.conv_backprop_filter, *[narrow(1, 1, 2**20)] * 2, (1, 2**20, 2**20)),
        partial(fastconv.im2col, x, 4096),
        partial(fastconv.col2im, narrow(1, 2**20, 1, 4), [2**30], 1, stride=2**10),
    ]

    def refuse_all():
        for call in calls:
            with pytest.raises(MemoryError):
                call()

    with spare_memory(256 * MIB):
        assert peak_growth(refuse_all) < 2 * MIB


@pytest.mark.parametrize("spare", [4 * MIB, 44 * MIB], ids=["no-thread", "no-scratch"])
@needs_memory_cap
@isolated
def test_a_call_goes_on_with_the_threads_it_can_get(spare):
    call = bind(THREADED, "forward", small_integers(THREADED), algorithm="direct")
    fastconv.set_num_threads(1)
    wanted = call()
    fastconv.set_num_threads(16)
    threads = plan(call).threads
    with spare_memory(spare):
        assert all(np.array_equal(call(), wanted) for _ in range(50))
        assert thread_count() < threads
    assert np.array_equal(call(), wanted)
    assert thread_count() == threads


@needs_memory_cap
@isolated
def test_absurd_steps_and_paddings_end_at_once():
    x, w = ones(1, 2, 2, 2, 2), ones(2, 2, 2, 2, 2)
    answered = 0
    with spare_memory(256 * MIB):
        fastconv.set_num_threads(2)
        for function, stride, dilation, padding, algorithm in itertools.product(
            (fastconv.conv, fastconv.conv_transpose),
            (1, 2**16, MOST),
            (1, 2**16, MOST),
            (0, "same", "full", 2**15, 2**30, MOST),
            ("auto", *dict.fromkeys(method.algorithm for method in METHODS)),
        ):
            options = {"stride": stride, "dilation": dilation, "padding": padding}
            with contextlib.suppress(ValueError, MemoryError):
                y = function(x, w, algorithm=algorithm, **options)
                assert y.size == 0 or 0 <= y.min() <= y.max() <= 129, options
                answered += 1
    assert answered >= 100
    assert time.process_time() < 30


@isolated
def test_im2col_does_not_walk_over_padding():
    columns = fastconv.im2col(np.ones((1, 1, 1), bool), 2**29 + 1, padding="same")
    assert columns[0, 0, 2**28 - 1 : 2**28 + 2, 0].tolist() == [False, True, False]
    assert time.process_time() < 30


@isolated
def test_a_large_dense_kernel_needs_a_few_mib():
    fastconv.set_num_threads(1)  # Each thread's scratch starts with a huge page of 2 MiB.
    x, weights = np.ones((128, 128)), np.ones((91, 91))
    assert peak_growth(lambda: ndimage.convolve(x, weights)) < 4 * MIB


@isolated
def test_a_sweep_makes_no_copy_of_the_image():
    fastconv.set_num_threads(1)
    _fastconv.poison_workspace(True)  # So that all scratch is resident.
    x, out = np.ones((2, 2**25), np.uint8)
    # The volume and the array of four axes take several sweeps each.
    for shape, size in [
        ((2**25,), 9),
        ((4096, -1), 201),
        ((256, 256, -1), 61),
        ((64, 64, 64, -1), 3),
    ]:
        call = partial(ndimage.uniform_filter, x.reshape(shape), size, out.reshape(shape))
        assert peak_growth(call) < 16 * MIB


@isolated
def test_a_selection_keeps_the_bound_whatever_the_footprint():
    fastconv.set_num_threads(2)
    _fastconv.poison_workspace(True)  # So that all scratch is resident.
    x, out = np.ones((2000, 2000)), np.ones((2000, 2000))
    sparse = np.eye(1501, dtype=bool)

    def run():
        planned(x, centred((5, 5)), None, 12, out).run()
        planned(x[:200, :300], centred((601, 601)), None, 99, out[:200, :300]).run()
        for rank in (0, 99):
            planned(x[:9, :9], centred(sparse.shape), sparse, rank, out[:9, :9]).run()

    assert peak_growth(run) < 2 * 16 * MIB
