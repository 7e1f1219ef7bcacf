"""What the fronts need installed."""

import pytest

from support.processes import python

LIBRARIES = ["astropy", "autograd", "dask", "onnx", "scipy", "tensorflow", "torch"]


def run_without_libraries(code):
    script = f"import sys; sys.modules.update(dict.fromkeys({LIBRARIES})); {code}"
    return python("-c", script, check=False)


def test_four_fronts_need_no_library():
    result = run_without_libraries("from fastconv.compat import astropy, scipy, tf, torch")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("front", ["autograd", "dask", "onnx"])
def test_the_others_name_their_extra(front):
    result = run_without_libraries(f"import fastconv.compat.{front}")
    assert f"pip install 'fastconv[{front}]'" in result.stderr
