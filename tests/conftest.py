import os

import hypothesis
import pytest

import fastconv
from fastconv import _fastconv

pytest.register_assert_rewrite("support")

# Seeded, so that a failure in CI is the same failure anywhere, and free of clocks.
hypothesis.settings.register_profile(
    "fastconv",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[
        hypothesis.HealthCheck.too_slow,
        hypothesis.HealthCheck.function_scoped_fixture,
        hypothesis.HealthCheck.differing_executors,
    ],
)
hypothesis.settings.load_profile("fastconv")


def pytest_configure():
    # Imported here, since pytest rewrites the assertions only of modules not yet imported.
    from support.machines import apply_tuning

    apply_tuning()


@pytest.fixture(autouse=True)
def _known_state():
    """Stale scratch shows up as NaN, and no test's thread count outlives it."""
    _fastconv.poison_workspace(True)
    yield
    fastconv.set_num_threads(None)


@pytest.fixture(
    params=[_fastconv.get_isa()] if os.environ.get("FASTCONV_ISA") else _fastconv.supported_isas()
)
def isa(request):
    """Run a test under every instruction set that this CPU has, unless FASTCONV_ISA names one."""
    before = _fastconv.get_isa()
    _fastconv.set_isa(request.param)
    yield request.param
    _fastconv.set_isa(before)
