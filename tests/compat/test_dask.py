"""The Dask front against the in-memory calls. Small whole numbers make every sum exact."""

import itertools
import mmap
import tracemalloc

import dask
import dask.array as da
import distributed
import ml_dtypes
import numpy as np
import pytest
import zarr
from examples import zarr_volume

import fastconv
from fastconv.compat import dask as lazy
from support.manual import run_examples
from support.processes import python

QUERY_PLANNING = da.array_expr_enabled()


class Store:
    """The least that a lazy store has. It notes the size of each read."""

    def __init__(self, array):
        self.shape, self.dtype, self._array, self.reads = array.shape, array.dtype, array, []

    def __getitem__(self, index):
        self.reads.append(self._array[index].size)
        return self._array[index]

    def __reduce__(self):
        pytest.fail("copied or hashed")


def numbers(random, shape, dtype=np.float32):
    return random.integers(-3, 4, shape).astype(dtype)


def chunked(random, array, most=2):
    """Uneven chunks, some of them empty."""
    cuts = (sorted(random.integers(0, n + 1, random.integers(most + 1))) for n in array.shape)
    edges = ([0, *inner, n] for inner, n in zip(cuts, array.shape, strict=True))
    return da.from_array(array, tuple(tuple(np.diff(axis).tolist()) for axis in edges))


def check(name, arguments, chunk, **options):
    expected = getattr(fastconv, name)(*arguments, **options)
    arguments = [chunk(a) if isinstance(a, np.ndarray) else a for a in arguments]
    result = getattr(lazy, name)(*arguments, **options)
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(result.compute(), expected, strict=True)


def check_passes(random, x, w, chunk, **options):
    dy = numbers(random, fastconv.conv(x, w, **options).shape, x.dtype)
    axis = 1 if options.get("data_format") == "channels_first" else -1
    bias = numbers(random, dy.shape[axis], x.dtype)
    check("conv", (x, w, bias), chunk, activation="relu", **options)
    check("conv_backprop_input", (dy, w, x.shape), chunk, **options)
    check("conv_backprop_filter", (dy, x, w.shape), chunk, **options)
    if options.get("padding") != "causal":
        bias = numbers(random, x.shape[axis], x.dtype)
        check("conv_transpose", (dy, w, bias), chunk, output_shape=x.shape, **options)


@pytest.mark.parametrize("seed", range(30))
def test_any_chunking(seed):
    random = np.random.default_rng(seed)
    rank = (1, 1, 1, 2, 2, 3)[seed % 6]
    kernel, stride, dilation = random.integers(1, 4, (3, rank))
    size = (kernel - 1) * dilation + random.integers(1, 24 // rank, rank)
    batch, groups, inputs, outputs = random.integers(1, 4, 4)
    x = numbers(random, (batch, *size, groups * inputs))
    w = numbers(random, (*kernel, inputs, groups * outputs))
    pairs = random.integers(0, 9, (rank, 2)).tolist()
    padding = ("valid", "same", "full", "causal", pairs)[seed % 5]
    options = {"stride": stride, "dilation": dilation, "padding": padding, "groups": groups}
    if random.integers(2):
        x, w = np.moveaxis(x, -1, 1), np.moveaxis(w, (-1, -2), (0, 1))
        options["data_format"] = "channels_first"
    check_passes(random, x, w, lambda a: chunked(random, a, 4 - rank), **options)


@pytest.mark.parametrize("seed", range(20))
def test_padding_modes(seed):
    random = np.random.default_rng(seed)
    rank = (1, 1, 2)[seed % 3]
    dtype = (np.float32, np.float16, np.complex64)[seed // 7]
    x = numbers(random, (2, *random.integers(1, 12, rank), 2), dtype)
    w = numbers(random, (*random.integers(1, 4, rank), 1, 4), dtype)
    options = {
        "stride": random.integers(1, 4, rank),
        "padding": random.integers(1, (5, 15)[seed % 2], (rank, 2)).tolist(),
        "padding_mode": ("edge", "reflect", "symmetric", "wrap", "constant")[seed % 5],
        "groups": 2,
    }
    value = {"padding_value": 3} if options["padding_mode"] == "constant" else {}
    dy = numbers(random, fastconv.conv(x, w, **options).shape, dtype)
    check("conv", (x, w), lambda a: chunked(random, a), **options, **value)
    check("conv_backprop_input", (dy, w, x.shape), lambda a: chunked(random, a), **options)
    check(
        "conv_backprop_filter", (dy, x, w.shape), lambda a: chunked(random, a), **options, **value
    )


def test_a_padding_mode_keeps_the_chunks():
    x, w = da.ones((1, 100, 1), chunks=(1, 40, 1)), np.ones((5, 1, 1))
    options = {"padding": "same", "padding_mode": "wrap"}
    assert lazy.conv(x, w, **options).chunks == x.chunks
    assert lazy.conv_backprop_input(x, w, x.shape, **options).chunks == x.chunks


def test_chunks_smaller_than_the_halo():
    random = np.random.default_rng(0)
    x, w = numbers(random, (1, 16, 2)), numbers(random, (4, 1, 2))
    check_passes(random, x, w, lambda a: da.from_array(a, 1), dilation=3, padding="same", groups=2)


@pytest.mark.parametrize("padding", ["valid", "same", "full", [(0, 3)]])
def test_transposed_lengths(padding):
    random = np.random.default_rng(0)
    for taps, (stride, dilation), extra in itertools.product((1, 2), [(1, 3), (4, 1)], (None, 2)):
        arrays = numbers(random, (1, 7, 1)), numbers(random, (taps, 1, 1))
        options = {"stride": stride, "dilation": dilation, "output_padding": extra}
        check("conv_transpose", arrays, lambda a: da.from_array(a, 2), padding=padding, **options)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.int8, np.int32, ">f8"])
def test_dtypes_round_once_and_wrap(dtype):
    random = np.random.default_rng(0)
    scale = 30001 if dtype is np.int32 else 13
    x, dy = (scale * random.integers(0, 4, (2, 1, 60, 2))).astype(dtype)
    check("conv_backprop_filter", (dy, x, (3, 2, 2)), lambda a: da.from_array(a, 7), padding=1)
    check("conv", (x, dy[0, :6].reshape(3, 2, 2)), lambda a: da.from_array(a, (1, 25, 1)))


@pytest.mark.parametrize(
    ("x_shape", "w_shape"),
    [
        ((0, 6, 2), (3, 2, 2)),
        ((1, 0, 2), (3, 2, 2)),
        ((1, 6, 0), (3, 0, 2)),
        ((1, 6, 2), (3, 2, 0)),
    ],
)
@pytest.mark.parametrize("padding", [1, 4])
def test_empty_operands(x_shape, w_shape, padding):
    random = np.random.default_rng(0)
    x, w = numbers(random, x_shape), numbers(random, w_shape)
    check_passes(random, x, w, lambda a: da.from_array(a, 2), padding=padding)


@pytest.mark.parametrize("groups", [1, 2])
def test_packed_filter_and_filter_format(groups):
    random = np.random.default_rng(0)
    x = numbers(random, (1, 9, 4))
    w = fastconv.PackedFilter(numbers(random, (4 // groups, 4, 3)))
    for name in ("conv", "conv_transpose"):
        check(name, (x, w), lambda a: da.from_array(a, 2), groups=groups, filter_format="IOW")


def test_named_algorithms_suit_every_tile():
    random = np.random.default_rng(0)
    x, w = numbers(random, (1, 8, 8, 2)), numbers(random, (3, 3, 2, 2))
    check("conv_transpose", (x, w), lambda a: da.from_array(a, 4), padding=1, algorithm="col2im")
    result = lazy.conv(da.from_array(x, 4), w, padding=5, algorithm="winograd").compute()
    expected = fastconv.conv(x, w, padding=5)
    assert np.linalg.norm(result - expected) <= 5e-6 * np.linalg.norm(expected)


def test_nothing_is_computed_early_and_chunks_are_kept():
    x = da.zeros((1, 2**20, 2**18, 1), np.float32, chunks=(1, 2**18, 2**17, 1))
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        y = lazy.conv(x, da.ones((3, 3, 1, 1), chunks=1), da.ones(1), padding="same")
        assert y.chunks == x.chunks
        assert lazy.conv_backprop_filter(y, x, (3, 3, 1, 1), padding=1).shape == (3, 3, 1, 1)


def test_a_stored_operand_is_read_late():
    x = zarr.zeros((1, 8, 1), chunks=(1, 4, 1), dtype="float32")
    y = lazy.conv(x, np.ones((3, 1, 1)))
    x[:] = 2
    np.testing.assert_array_equal(y.compute(), np.full((1, 6, 1), 6))


@pytest.mark.parametrize("seed", range(3))
def test_any_operand_may_be_a_store(seed):
    random = np.random.default_rng(seed)
    x, w = numbers(random, (2, 40, 4)), numbers(random, (3, 2, 4))
    stores = []

    def store(array):
        stores.append(Store(array))
        return stores[-1]

    with dask.config.set({"array.chunk-size": 256}):
        lazy.conv(store(x), store(w), store(w[0, 0]), groups=2)
        lazy.conv_backprop_filter(store(x), store(x), w.shape, groups=2, padding=1)
        assert not any(store.reads for store in stores)
        check_passes(random, x, w, store, groups=2, stride=seed + 1)
    assert max(size for store in stores for size in store.reads) <= 256 // x.itemsize


@pytest.mark.parametrize(
    "view",
    [
        lambda mapped: mapped,
        lambda mapped: np.asarray(mapped)[:, ::-1],
        lambda mapped: np.frombuffer(mapped.base, mapped.dtype).reshape(mapped.shape),
        lambda mapped: np.lib.stride_tricks.as_strided(mapped),
    ],
    ids=["memmap", "plain view", "buffer", "strided"],
)
def test_a_memory_map_is_read_late(view, tmp_path):
    mapped = np.memmap(tmp_path / "x", np.float32, "w+", shape=(1, 2**22, 1))
    x, w = view(mapped), np.ones((1, 1, 1), np.float32)
    lazy.conv(w, w)  # The first call imports modules.
    tracemalloc.start()
    try:
        results = [lazy.conv(x, w), lazy.conv(x, x.reshape(-1, 1, 1))]
        results.append(lazy.conv_backprop_filter(x, x, w.shape))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < mapped.nbytes / 8
    mapped[0, 5] = 3
    assert [result.compute().sum() for result in results] == [3, 9, 9]


def test_a_memory_map_is_not_hashed(tmp_path):
    path = tmp_path / "x"
    path.write_bytes(bytes(32))
    with path.open("rb") as file:
        x = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)).reshape(1, 4, 1)
    # Only reading the values could show that they are still the same.
    assert len({result.name for result in [lazy.conv(x, [[[1]]]), lazy.conv(x, [[[1]]])]}) == 2


def test_an_array_in_memory_may_change_after_the_call():
    x, w = np.ones((2, 1, 1, 1))
    y = lazy.conv(x, w)
    x[:] = w[:] = 0
    assert y.compute().item() == 1


def test_chunks_follow_those_of_a_store():
    x = zarr.zeros((1, 100, 1), chunks=(1, 30, 1), dtype="float32")
    with dask.config.set({"array.chunk-size": 4 * 35}):
        assert lazy.conv(x, np.ones((1, 1, 1))).chunks[1] == (30, 30, 30, 10)


def test_a_store_may_return_masked_arrays_that_hide_nothing():
    x, w = np.arange(3.0).reshape(1, 3, 1), np.ones((1, 1, 1))
    np.testing.assert_array_equal(lazy.conv(Store(np.ma.masked_less(x, 0)), w).compute(), x)
    with pytest.raises(TypeError, match="x is a masked array"):
        lazy.conv(Store(np.ma.masked_less(x, 1)), w).compute()


def test_operands_and_results_mix_with_other_dask_work():
    random = np.random.default_rng(0)
    x, w = numbers(random, (2, 12, 2)), numbers(random, (3, 2, 2))
    expected = fastconv.conv(fastconv.conv((2 * x)[:, 1:], w), w)
    data = (2 * da.from_array(x, 5))[:, 1:].rechunk(3)
    y = lazy.conv(data, w)
    results = lazy.conv(y, w), lazy.conv(y.persist(), w).persist(), lazy.conv(y + 0, w)[:, 0:7]
    for result in dask.compute(*results):
        np.testing.assert_array_equal(result, expected)


def test_names_follow_the_arguments():
    x, w = da.ones((1, 8, 1), chunks=4), np.ones((3, 1, 1))
    results = [
        lazy.conv(x, w),
        lazy.conv(x, 2 * w),
        lazy.conv(x, w, [1.0]),
        lazy.conv(x, w, stride=2),
        lazy.conv(x, fastconv.PackedFilter(w)),
        lazy.conv(x, fastconv.PackedFilter(2 * w)),
        lazy.conv_transpose(x, w),
    ]
    assert len({result.name for result in results}) == len(results)
    assert lazy.conv(x, w.copy()).name == results[0].name


def test_a_filter_gradient_is_a_tree():
    x = da.ones((70, 4, 1), chunks=(1, 4, 1))
    graph = dict(lazy.conv_backprop_filter(x, x, (1, 1, 1)).dask)
    assert max(len(dask.core.get_dependencies(graph, key)) for key in graph) == 8


def test_tasks_use_one_thread_and_leave_the_setting():
    # In a new process the pool has no worker until a call wants one.
    code = """
import psutil, dask, dask.array as da, numpy as np, fastconv
from fastconv.compat import dask as lazy
fastconv.set_num_threads(4)
x = da.ones((2, 64, 64, 32), np.float32, chunks=(1, 64, 64, 32))
w = np.ones((3, 3, 32, 32), np.float32)
results = lazy.conv(x, w), lazy.conv_backprop_filter(x, x, w.shape, padding=1)
before = psutil.Process().num_threads()
dask.compute(*results, scheduler="synchronous")
assert psutil.Process().num_threads() == before
assert fastconv.get_num_threads() == 4
fastconv.conv(np.ones((1, 64, 64, 32), np.float32), w)
assert psutil.Process().num_threads() > before
"""
    python("-c", code)


def test_bad_arguments_are_refused_at_once():
    x, w = da.ones((2, 8, 3), chunks=2), np.ones((3, 3, 1))
    with pytest.raises(ValueError, match="x has 2 channels"):
        lazy.conv(x[..., :2], w)
    with pytest.raises(ValueError, match=r"x\.compute_chunk_sizes"):
        lazy.conv(x.map_blocks(np.copy, chunks=((np.nan,), *x.chunks[1:])), w)
    with pytest.raises(ValueError, match="bias must have shape"):
        lazy.conv(x, w, da.ones(2))
    with pytest.raises(TypeError, match="x is a masked array"):
        lazy.conv(da.from_array(np.ma.ones(x.shape)), w)
    with pytest.raises(TypeError, match="w has dtype object"):
        lazy.conv(x, None)
    with pytest.raises(TypeError, match="can only stand for w"):
        lazy.conv(fastconv.PackedFilter(w), w)


def test_examples_in_the_manual():
    # Not among the other pages, which must pass without Dask.
    run_examples("docs/dask.md")


@pytest.mark.skipif(QUERY_PLANNING, reason="this run is in that mode")
def test_all_of_this_under_query_planning(request):
    # Dask reads the setting once, as dask.array is imported.
    command = "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__
    python(*command, cwd=request.config.rootpath, DASK_ARRAY__QUERY_PLANNING="True")


def test_cluster_of_two_processes(tmp_path):
    random = np.random.default_rng(0)
    x, w = numbers(random, (2, 12, 10, 4)), numbers(random, (3, 3, 2, 4))
    source, result = tmp_path / "source.zarr", tmp_path / "result.zarr"
    with (
        dask.config.set({"temporary-directory": str(tmp_path)}),
        zarr_volume.local_cluster(workers=2, memory_limit=0) as cluster,
        distributed.Client(cluster) as client,
    ):
        assert list(client.nthreads().values()) == [1, 1]
        options = {"stride": 2, "padding": "same", "groups": 2}
        check_passes(random, x, w, lambda a: da.from_array(a, (2, 5, 6, 3)[-a.ndim :]), **options)
        check("conv", (x, fastconv.PackedFilter(w)), lambda a: da.from_array(a, 6), **options)
        if QUERY_PLANNING:
            return  # The example needs da.from_zarr and da.store, which that mode lacks.
        zarr_volume.write_noise(source, (12, 8, 8), 6)
        zarr_volume.smooth(source, result)
    volume = zarr.open_array(source)[:][None, ..., None]
    expected = fastconv.conv(volume, zarr_volume.binomial_filter(), padding="same")
    np.testing.assert_array_equal(zarr.open_array(result)[:], expected[0, ..., 0])
