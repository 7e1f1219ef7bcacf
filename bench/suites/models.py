"""Unchanged PyTorch networks under the switch, and a JAX gradient, against stock."""

import argparse
import importlib.util
from collections.abc import Callable
from functools import partial

from bench.harness.jobs import Contender, Host, Job, Trial
from bench.report.results import Comparison
from bench.workloads.models.jobs import TORCH_NETWORKS, JaxJob, TorchJob

_JAX_STACK = "jax-stack"
_STEPS = ("training", "inference")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("rows").add_argument
    add(
        "--network", nargs="+", action="extend", choices=(*TORCH_NETWORKS, _JAX_STACK), help="(all)"
    )
    add("--step", nargs="+", action="extend", choices=_STEPS, help="(both)")
    parser.set_defaults(dtype="float32", seconds=1.0, timeout=120.0)


def plan(options: argparse.Namespace) -> tuple[list[Trial], list[Comparison]]:
    trials = []

    def add(library: str, name: str, step: str, job: Callable[..., Job]) -> None:
        chosen = name in (options.network or [name]) and step in (options.step or _STEPS)
        if not (chosen and importlib.util.find_spec(library)):
            return
        hosts = f"fastconv_{library}", library
        contenders = [
            Contender(
                side, Host(host, options.threads, keeps_heap=False), job(switched=host != library)
            )
            for side, host in zip(("fastconv", "stock"), hosts, strict=True)
        ]
        trials.append(Trial(f"{name}-{step}", f"{library} {step}", {}, contenders))

    for name, (side, batch) in TORCH_NETWORKS.items():
        add("torch", name, "training", partial(TorchJob, name, side, batch, True))
        add("torch", name, "inference", partial(TorchJob, name, side, 1, False))
    add("jax", _JAX_STACK, "training", partial(JaxJob, (8, 56, 56, 64), 6))
    return trials, [Comparison("Whole networks against stock", "fastconv", ["stock"], 1.15)]
