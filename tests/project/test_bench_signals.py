"""The benchmark's rows for the native core on signals and images."""

import dataclasses

import pytest
from bench.harness.timing import relative_error
from bench.workloads.signals import SignalCase, SignalJob

from support.layers import REPEATING_MODES

MODES = ("constant", *REPEATING_MODES)


@pytest.mark.parametrize("is_gradient", [False, True])
@pytest.mark.parametrize("mode", MODES)
def test_the_check_accepts_its_own_mode_alone(mode, is_gradient):
    case = SignalCase((12, 9), (5, 4), 2, 3, mode, is_gradient=is_gradient)
    job = SignalJob("fastconv", case)
    for other in MODES:
        prepared = SignalJob("fastconv", dataclasses.replace(case, padding_mode=other)).prepare()
        error = relative_error(prepared.read(prepared.call()), job.expected())
        assert (error <= job.tolerance) == (other == mode)
