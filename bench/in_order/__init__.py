"""Runs a network's layers in their order at batch 1, and times each kind beside ONNX Runtime."""

import argparse
import importlib.util
import itertools

import numpy as np

from bench import UsageError
from bench.harness import machine

_NETWORKS = ("resnet50", "mobilenet-v2", "unet")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--network", nargs="+", choices=_NETWORKS, default=_NETWORKS, help="(all)")
    add("--size", type=int, default=224, help="the image's side, a multiple of 8 (%(default)s)")
    add("--threads", type=int, default=machine.available_cpus(), help="(%(default)s)")
    add("--rounds", type=int, default=3, help="turns of each contender (%(default)s)")


def run(options: argparse.Namespace) -> int:
    if not all(map(importlib.util.find_spec, ("onnx", "onnxruntime", "torch"))):
        raise UsageError("this command needs PyTorch and ONNX Runtime: pip install '.[bench]'")
    if options.size < 8 or options.size % 8 or min(options.threads, options.rounds) < 1:
        raise UsageError("--size must be a multiple of 8, and --threads and --rounds at least 1")
    from bench.in_order import chains, runs

    print(f"CPU: {machine.cpu_name()}, threads: {options.threads}\n")
    print(
        "| Network | Kind | Layers | ONNX Runtime, ms | Packed, ms | Ratio | Plain, ms | GFLOP/s |"
    )
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for network in options.network:
        chain = chains.chain_of(network, options.size)
        rounds = [runs.one_round(chain, options.threads) for _ in range(options.rounds)]
        seconds = np.min(rounds, axis=0)
        kinds = np.array([link.kind for link in chain])
        flops = np.array([link.flops for link in chain])
        chosen = ((kind, kinds == kind) for kind in sorted(set(kinds)))
        for kind, rows in itertools.chain(chosen, [("**all**", kinds != "")]):
            theirs, packed, plain = 1e3 * seconds[:, rows].sum(axis=1)
            print(
                f"| {network} | {kind} | {rows.sum()} | {theirs:.2f} | {packed:.2f} | "
                f"{theirs / packed:.2f}x | {plain:.2f} | {flops[rows].sum() / plain / 1e6:.0f} |"
            )
    return 0
