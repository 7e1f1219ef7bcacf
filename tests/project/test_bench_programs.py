"""The benchmark's whole programs and its rows of sliding windows, small and untimed."""

import argparse
import dataclasses

from bench.harness.timing import relative_error
from bench.suites import windows
from bench.workloads.programs.inputs import INPUTS

from support import ROOT
from support.processes import python

PROGRAMS = """if True:
    import sys
    sys.path.insert(0, sys.argv[1])
    import fastconv
    switch = fastconv.accelerate()
    from bench.workloads.programs.job import INPUTS, bind, digest
    switched = {}
    for name in INPUTS:
        before = switch.taken.total()
        switched[name] = bind(name, 320)()
        assert switch.taken.total() > before, name
    switch.undo()
    for name, outcomes in switched.items():
        assert all(outcome.any() for outcome in outcomes), name
        assert (digest(outcomes) == digest(bind(name, 320)())).all(), name
        print(name)
"""


def test_each_program_has_the_same_outcome_under_the_switch():
    assert python("-c", PROGRAMS, str(ROOT)).stdout.split() == list(INPUTS)


def test_the_drop_ins_give_the_results_of_the_rows():
    trials, _ = windows.plan(argparse.Namespace(row=["*uint8 *", "binary*2"], threads=1))
    for trial in trials:
        job = trial.contenders[0].job
        job = dataclasses.replace(job, case=dataclasses.replace(job.case, side=512))
        if "15" not in trial.name and "31" not in trial.name:  # SciPy is slow at those.
            prepared = job.prepare()
            assert relative_error(prepared.read(prepared.call()), job.expected()) == 0, trial.name
    assert len(trials) > 10
