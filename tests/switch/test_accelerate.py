"""fastconv.accelerate, in a process that has imported its libraries."""

import concurrent.futures
import copy
import copyreg
import inspect
import multiprocessing
import os
import pickle
import pydoc
import sys
import types
import weakref
from unittest import mock

import cloudpickle
import dask.array
import numpy as np
import pytest
import scipy.signal

import fastconv
from fastconv._accelerate import library, switch
from fastconv.compat.scipy import signal as signal_front
from support.fronts import assert_same, whole_numbers
from support.processes import isolated, python
from support.system import needs_fork

FUNCTIONS = [(np, "convolve"), (np, "correlate")]
FUNCTIONS += [(scipy.signal, name) for name in signal_front.__all__]
CONVOLUTIONS = [place for place in FUNCTIONS if "convolve" in place[1] or "correlate" in place[1]]
ORIGINALS = [getattr(module, name) for module, name in FUNCTIONS]
CONVOLVE = np.convolve

RANDOM = np.random.default_rng(0)
LONG, TAPS = whole_numbers(RANDOM, 50_000), whole_numbers(RANDOM, 40)
IMAGE, KERNEL = whole_numbers(RANDOM, (300, 300)), whole_numbers(RANDOM, (5, 5))


def originals_are_in_place():
    return all(getattr(*place) is own for place, own in zip(FUNCTIONS, ORIGINALS, strict=True))


def weak_key(function):
    """How a table that holds functions weakly where it can, as Numba's does, looks one up."""
    try:
        return weakref.ref(function)
    except TypeError:
        return function


@pytest.fixture(autouse=True)
def _nothing_left_behind():
    reducers = dict(copyreg.dispatch_table)
    yield
    assert originals_are_in_place()
    assert type(CONVOLVE) not in copyreg.dispatch_table.keys() - reducers.keys()


@pytest.mark.parametrize(("module", "name"), CONVOLUTIONS)
def test_a_large_call_is_taken_and_a_small_one_declined(module, name):
    large = (LONG, TAPS) if module is np else (IMAGE, KERNEL)
    small = [operand[(slice(2),) * operand.ndim] for operand in large]
    expected = [getattr(module, name)(*operands) for operands in (large, small)]
    with fastconv.accelerate() as on:
        results = [getattr(module, name)(*operands) for operands in (large, small)]
    assert on.taken == on.declined == {f"{module.__name__}.{name}": 1}
    assert (results[0].shape, results[0].dtype) == (expected[0].shape, expected[0].dtype)
    np.testing.assert_allclose(results[0], expected[0], atol=1e-4)
    assert_same(results[1], expected[1])


def test_a_huge_kernel_is_left_to_scipys_fft():
    a = np.ones((400, 400), np.float32)
    with fastconv.accelerate() as on:
        scipy.signal.fftconvolve(a, a)
        scipy.signal.correlate(a, a, "valid")
    assert on.declined == {"scipy.signal.fftconvolve": 1}
    assert on.taken == {"scipy.signal.correlate": 1}


def test_keywords_and_lists():
    with fastconv.accelerate() as on:
        assert_same(np.convolve(v=list(TAPS), mode="same", a=LONG), CONVOLVE(LONG, TAPS, "same"))
        assert_same(np.convolve(LONG, v=TAPS), CONVOLVE(LONG, TAPS))
        assert_same(scipy.signal.convolve(in2=list(TAPS), in1=LONG), CONVOLVE(LONG, TAPS))
    assert on.taken == {"numpy.convolve": 2, "scipy.signal.convolve": 1}


@pytest.mark.parametrize(("module", "name"), FUNCTIONS)
def test_a_switched_function_passes_for_the_original(module, name):
    original = getattr(module, name)
    with fastconv.accelerate():
        switched = getattr(module, name)
        assert switched is not original
        for attribute in ("__name__", "__qualname__", "__doc__"):
            assert getattr(switched, attribute) == getattr(original, attribute)
        assert inspect.signature(switched) == inspect.signature(original)
        assert inspect.getfullargspec(switched).args == list(inspect.signature(original).parameters)
        assert f"{name}{inspect.signature(original)}" in pydoc.plain(pydoc.render_doc(switched))
        if module is np:
            assert switched.__module__ == original.__module__
            assert {original: 1}[switched] == {switched: 1}[original]
            assert {weak_key(original): 1}[weak_key(switched)]
        assert copy.deepcopy(switched) is switched
        # Pickle finds a real function by its name, and in NumPy 1.24 that is the public one.
        is_hidden = module is np and inspect.isfunction(original)
        for function in (switched,) if is_hidden else (switched, original):
            for dumps in (pickle.dumps, cloudpickle.dumps):
                assert pickle.loads(dumps(function)) == function
    assert pickle.loads(pickle.dumps(switched)) == switched


def test_a_pickle_loads_without_fastconv():
    with fastconv.accelerate():
        data = pickle.dumps(np.convolve)
    code = f"import pickle, sys; print(pickle.loads({data!r})([1], [2]), 'fastconv' in sys.modules)"
    assert python("-c", code).stdout == "[2] False\n"


def test_only_the_named_library_is_switched():
    with fastconv.accelerate("scipy"):
        assert np.convolve is CONVOLVE
        assert not originals_are_in_place()


def test_switches_nest_and_are_undone_in_any_order():
    first = fastconv.accelerate("numpy")
    np.convolve(LONG, TAPS)
    second = fastconv.accelerate()
    np.convolve(LONG, TAPS)
    first.undo()
    first.undo()
    kept = np.convolve
    kept(LONG, TAPS)
    kept(LONG, TAPS)
    second.undo()
    assert originals_are_in_place()
    assert (first.taken["numpy.convolve"], second.taken["numpy.convolve"]) == (2, 3)
    with mock.patch("fastconv.compat.numpy.convolution", side_effect=SystemExit):
        assert_same(kept(LONG, TAPS), CONVOLVE(LONG, TAPS))


def test_the_latest_switch_names_the_algorithm():
    a, b = RANDOM.random(20_000), RANDOM.random(5000)
    direct, auto = (signal_front.convolve(a, b, method=method) for method in ("direct", "auto"))
    assert (direct != auto).any()
    with fastconv.accelerate():
        with fastconv.accelerate(algorithm="direct"):
            assert_same(scipy.signal.convolve(a, b), direct)
            assert_same(scipy.signal.convolve(a, b, method="fft"), auto)
            assert_same(scipy.signal.fftconvolve(a, b), auto)
        assert_same(scipy.signal.convolve(a, b), auto)


def test_another_patch_is_left_to_its_owner():
    on = fastconv.accelerate()
    with mock.patch("numpy.convolve") as patch:
        on.undo()
        assert np.convolve is patch
    fastconv.accelerate().undo()


def test_names_may_be_subclasses_of_str():
    with fastconv.accelerate(np.str_("numpy"), algorithm=np.str_("direct")) as on:
        np.convolve(LONG, TAPS)
    assert on.taken == {"numpy.convolve": 1}


def test_bad_arguments_switch_nothing():
    with pytest.raises(ValueError, match="library must be one of 'numpy'"):
        fastconv.accelerate("numpy", "opencv")
    with pytest.raises(ValueError, match="algorithm must be one of 'auto', 'direct'"):
        fastconv.accelerate(algorithm="fft")
    with pytest.raises(TypeError, match="library"):
        fastconv.accelerate(np)


@pytest.mark.parametrize("operand", [np.ma.array(LONG), LONG.astype(object)])
def test_other_arrays_go_to_the_original(operand):
    with fastconv.accelerate() as on:
        assert_same(np.convolve(operand, TAPS), CONVOLVE(operand, TAPS))
        scipy.signal.convolve2d(IMAGE, np.ma.array(KERNEL))
    assert (on.taken, on.declined) == ({}, {"numpy.convolve": 1, "scipy.signal.convolve2d": 1})


def test_a_dask_array_goes_to_the_original():
    lazy = dask.array.from_array(LONG)
    with fastconv.accelerate("scipy") as on:
        assert_same(scipy.signal.convolve(lazy, TAPS, method="direct"), CONVOLVE(LONG, TAPS))
    assert not on.taken


def test_array_function_overrides_know_the_function():
    class Base:
        def __array_function__(self, function, types, args, kwargs):
            if function is np.convolve and function in {CONVOLVE}:
                return type(self), len(types), kwargs
            return NotImplemented

    class Derived(Base):
        pass

    class Units(np.ndarray):
        def __array_function__(self, *call):
            return "metres", super().__array_function__(*call).shape

    def outcomes():
        with pytest.raises(TypeError, match="no implementation found for"):
            np.correlate(Base(), LONG)
        return [
            np.convolve(LONG, Base(), mode="same"),
            np.convolve(Base(), [1]),
            np.convolve(Base(), Derived()),
            np.convolve(LONG.view(Units), TAPS),
        ]

    expected = outcomes()
    with fastconv.accelerate():
        assert outcomes() == expected


@pytest.mark.parametrize(
    "call",
    [
        lambda: np.convolve(LONG),
        lambda: np.convolve(LONG, TAPS, "middle"),
        lambda: np.convolve(IMAGE, LONG),
        lambda: scipy.signal.convolve(IMAGE, TAPS),
        lambda: scipy.signal.convolve2d(IMAGE, KERNEL, edge=1),
    ],
)
def test_errors_are_the_originals(call):
    with pytest.raises((TypeError, ValueError)) as expected:
        call()
    with fastconv.accelerate(), pytest.raises(expected.type) as actual:
        call()
    assert str(actual.value) == str(expected.value)
    assert repr(actual.value.__context__) == repr(expected.value.__context__)


def test_a_warning_names_the_programs_line():
    with fastconv.accelerate(), pytest.warns(RuntimeWarning) as caught:
        scipy.signal.convolve(LONG * np.nan, TAPS, method="fft")
    assert [warning.filename for warning in caught] == [__file__]


def test_threads_switch_and_call_at_once():
    expected = CONVOLVE(LONG, TAPS)

    def work(_):
        with fastconv.accelerate():
            np.convolve(TAPS, TAPS)
            assert_same(np.convolve(LONG, TAPS), expected)

    with fastconv.accelerate() as on, concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(100)))
    assert on.taken == on.declined == {"numpy.convolve": 100}


@needs_fork
@isolated
def test_a_fork_while_another_thread_is_switching():
    on = fastconv.accelerate()
    np.convolve(LONG, TAPS)
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        pool.submit(switch._LIBRARIES["numpy"]._lock.acquire).result()
        if (child := os.fork()) == 0:
            np.convolve(LONG, TAPS)
            on.undo()
            os._exit(on.taken["numpy.convolve"] * originals_are_in_place())
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 2


def test_a_switched_function_goes_to_a_spawned_process():
    with fastconv.accelerate(), multiprocessing.get_context("spawn").Pool(1) as pool:
        assert_same(pool.apply(np.convolve, (LONG, TAPS)), CONVOLVE(LONG, TAPS))


@pytest.mark.parametrize("array_api", ["", "1"])
def test_a_library_is_switched_when_it_is_imported(array_api):
    code = """if True:
        import sys, numpy as np, fastconv
        assert "fastconv._accelerate" not in sys.modules
        fastconv.accelerate().undo()
        on = fastconv.accelerate()
        assert not {"scipy", "torch"} & sys.modules.keys()
        from scipy.signal import fftconvolve
        fftconvolve(np.ones(50_000), np.ones(99))
        on.undo()
        import scipy.signal
        print(dict(on.taken), scipy.signal.fftconvolve is fftconvolve.__wrapped__)
    """
    output = python("-c", code, SCIPY_ARRAY_API=array_api).stdout
    assert output == "{'scipy.signal.fftconvolve': 1} True\n"


def test_a_library_may_refuse(monkeypatch):
    def install(module, setting):
        raise library.Unsupported("it is too old")

    file = types.SimpleNamespace(install=install)
    monkeypatch.setitem(sys.modules, "fastconv._accelerate.libraries.old", file)
    monkeypatch.setitem(switch._LIBRARIES, "old", library.Library("old"))
    monkeypatch.setitem(switch.MODULES, "old", ("json",))
    with pytest.raises(RuntimeError, match="too old"):
        fastconv.accelerate("numpy", "old")
    assert originals_are_in_place()
    with pytest.warns(RuntimeWarning, match="leaves json as it is: it is too old") as caught:
        fastconv.accelerate().undo()
    assert caught[0].filename == __file__


def test_ipython_loads_and_unloads_the_extension(tmp_path):
    lines = ["import numpy; f = numpy.convolve"]
    for magic in ("load_ext", "reload_ext", "unload_ext"):
        lines += [f"%{magic} fastconv", "print(numpy.convolve is f)"]
    script = tmp_path / "session.ipy"
    script.write_text("\n".join(lines))
    output = python("-m", "IPython", script, IPYTHONDIR=str(tmp_path)).stdout
    assert [word[-4:] for word in output.split()] == ["alse", "alse", "True"]
