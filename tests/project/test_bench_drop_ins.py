"""The benchmark's rows for the drop-ins and the switch, untimed."""

import argparse
import dataclasses

import pytest
from bench.__main__ import main
from bench.harness.timing import relative_error
from bench.suites import drop_ins


def trials(**narrowing):
    return drop_ins.plan(
        argparse.Namespace(**{"family": None, "row": None, **narrowing}, threads=1)
    )[0]


def shrunk(job, **changes):
    case = job.case
    shape = tuple(min(n, 70 if len(case.shape) < 3 else 20) for n in case.shape)
    kernel = tuple(n if n < 20 else 20 + n % 2 for n in case.kernel)
    case = dataclasses.replace(case, shape=shape, kernel=kernel, **changes)
    return dataclasses.replace(job, case=case)


def passes(job, reference):
    prepared = job.prepare()
    return relative_error(prepared.read(prepared.call()), reference.expected()) <= job.tolerance


@pytest.mark.parametrize("trial", trials(), ids=lambda trial: trial.name)
def test_every_way_gives_its_rows_result(trial):
    jobs = [shrunk(contender.job) for contender in trial.contenders]
    assert [job.way for job in jobs if not passes(job, job)] == []


def test_the_check_tells_another_result():
    for trial in trials(row=["*gaussian*"]):
        job = trial.contenders[1].job
        assert not passes(shrunk(job, sigma=job.case.sigma / 2), shrunk(job))


def test_rows_are_chosen_by_pattern():
    assert len({trial.name for trial in trials()}) == 33
    assert len(trials(family=["1-D*"], row=["numpy*"])) == 3


def test_a_picture_too_small_is_refused(capsys):
    assert main(["switch", "--size", "10"]) == 2
    assert "at least" in capsys.readouterr().err
