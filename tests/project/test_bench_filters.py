"""The image filter rows of the benchmark."""

import pytest
from bench.__main__ import main
from bench.harness.timing import relative_error
from bench.workloads.filters import BOUNDARIES, FilterCase, FilterJob


def correlation(boundary):
    keywords = {"mode": "same", "boundary": boundary}
    return FilterJob("fastconv", FilterCase("correlate2d", "float32", ((40, 40), (5, 5)), keywords))


@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_the_check_accepts_its_own_boundary_alone(boundary):
    job = correlation(boundary)
    for other in BOUNDARIES:
        prepared = correlation(other).prepare()
        error = relative_error(prepared.read(prepared.call()), job.expected())
        assert (error <= job.tolerance) == (other == boundary)


def test_an_even_kernel_is_refused(capsys):
    assert main(["filters", "--kernel", "4"]) == 2
    assert "odd" in capsys.readouterr().err
