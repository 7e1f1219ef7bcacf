"""PackedFilter goes wherever a filter goes, and keeps a bounded number of packed forms."""

import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import fastconv
from fastconv import PackedFilter
from support.checks import assert_equal
from support.layers import DTYPES, FORMATS, Layer, small_integers
from support.passes import bind
from support.routes import ROUTES

X, W = (np.moveaxis(a, 1, -1) for a in small_integers(Layer((6, 7), inputs=3, outputs=3))[:2])


def with_filter(call, w):
    return call.func(call.args[0], w, *call.args[2:], **call.keywords)


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("inputs", "outputs", "groups"), [(9, 19, 1), (3, 2, 2), (1, 1, 19)])
def test_one_filter_serves_every_pass_and_geometry(inputs, outputs, groups, dtype):
    packed = {}
    geometries = [((6, 7), 1, 1), ((9, 40), 1, 1), ((9, 8), 2, 1), ((9, 8), 2, 2), ((1, 1), 3, 1)]
    routes = [route for route in ROUTES if route[0] != "backprop_filter"]
    w = small_integers(Layer((1, 1), 3, inputs, outputs, groups=groups), dtype).w
    for (size, stride, dilation), data_format in itertools.product(geometries, FORMATS):
        layer = Layer(size, 3, inputs, outputs, groups=groups, stride=stride, dilation=dilation)
        arrays = small_integers(layer, dtype)._replace(w=w)
        for name, algorithm in routes:
            call = bind(layer, name, arrays, data_format, algorithm=algorithm)
            shared = packed.setdefault(data_format, PackedFilter(call.args[1]))
            for _ in range(2):
                assert_equal(with_filter(call, shared), call(), f"{layer} {name} {algorithm}")


def test_one_filter_serves_every_reading_of_its_axes_and_every_dtype():
    packed = PackedFilter(W.astype(np.int8))
    for order, dtype in itertools.product(["HWIO", "OIHW", "WHOI"], DTYPES):
        for function in (fastconv.conv, fastconv.conv_transpose):
            wanted = function(X.astype(dtype), W.astype(np.int8), filter_format=order)
            assert_equal(function(X.astype(dtype), packed, filter_format=order), wanted)


def test_it_copies_the_filter():
    w = W.copy()
    packed = PackedFilter(w)
    w[...] = np.nan
    assert (packed.shape, packed.dtype) == (W.shape, W.dtype)
    assert repr(packed) == "PackedFilter(shape=(3, 3, 3, 3), dtype=float32)"
    assert_equal(fastconv.conv(X, packed), fastconv.conv(X, W))
    assert_equal(fastconv.conv(X, PackedFilter(packed)), fastconv.conv(X, W))


def test_it_packs_once_and_pickles_without_its_forms():
    x, packed = np.ones((1, 8, 8, 32)), PackedFilter(np.ones((3, 3, 32, 32)))
    fresh = pickle.dumps(packed)
    y = fastconv.conv(x, packed)
    (form,) = packed._forms.values()
    fastconv.conv(x, packed)
    assert list(packed._forms.values()) == [form]
    assert pickle.dumps(packed) == fresh
    assert_equal(fastconv.conv(x, pickle.loads(fresh)), y)


@pytest.mark.parametrize(("size", "kept"), [(8, 16), (400_000, 2), (2_000_000, 0)])
def test_the_oldest_forms_make_room(size, kept):
    packed = PackedFilter(W)
    for key in range(40):
        form = SimpleNamespace(nbytes=size)
        operation = SimpleNamespace(packing_key=key, packed_bytes=size, pack=lambda _, f=form: f)
        assert packed._pack(operation, W) is (form if kept else None)
    assert list(packed._forms) == list(range(40 - kept, 40))


def test_it_can_be_shared_between_threads():
    packed = PackedFilter(W)

    def agrees(index):
        function, stride = (fastconv.conv, fastconv.conv_transpose)[index % 2], 1 + index % 5
        return np.array_equal(function(X, packed, stride=stride), function(X, W, stride=stride))

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(agrees, range(100)))
