"""Times every method on many layers, fits the cost model's prices, and prints them as C++."""

import argparse
import sys

from bench.harness import machine


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--layers", type=int, default=1500, help="random layers, one pass of each (%(default)s)")
    add("--seed", type=int, default=0, help="of those layers (%(default)s)")
    add("--rounds", type=int, default=4, help="turns of each plan (%(default)s)")
    add("--isa", nargs="+", help="instruction sets, fitted together (the widest two with AVX-512)")


def run(options: argparse.Namespace) -> int:
    # Only this command needs SciPy in the main process.
    from bench.prices import fitting, sampling, source
    from bench.prices.shapes import random_cases

    sets = options.isa or sampling.default_sets()
    start = {name: sampling.prices_of(name) for name in sets}
    contests = []
    for number, case in enumerate(random_cases(options.layers, options.seed)):
        if len(contest := sampling.time_plans(case, start, options.rounds)) > 1:
            contests.append(contest)
        if number % 100 == 0:
            print(f"{number} of {options.layers} layers timed", file=sys.stderr)
    fitted = fitting.fit(contests, start)
    print(f"// {machine.cpu_name()}: {sum(map(len, contests))} plans of {len(contests)} layers.")
    for label, prices in (("Before", start), ("After", fitted)):
        print(f"// {label}: {fitting.describe(contests, prices)}")
    for name, row in fitted.items():
        print(source.as_initializer(f"k{name.title()}Prices", row))
    return 0
