"""The image filter rows of the benchmark."""

import pytest
from bench.__main__ import main
from bench.filters import BOUNDARIES, FilterJob
from bench.timing import relative_error


@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_the_check_accepts_its_own_boundary_alone(boundary):
    job = FilterJob("fastconv", 40, 5, boundary, "float32")
    for other in BOUNDARIES:
        prepared = FilterJob("fastconv", 40, 5, other, "float32").prepare()
        error = relative_error(prepared.read(prepared.call()), job.expected())
        assert (error <= job.tolerance) == (other == boundary)


def test_an_even_kernel_is_refused(capsys):
    assert main(["filters", "--kernel", "4"]) == 2
    assert "odd" in capsys.readouterr().err
