"""The native core on signals and images: the FFT, its growth, padding modes, short filters."""

import argparse
import importlib.util
import itertools
from collections.abc import Iterator
from dataclasses import replace

from bench.harness.jobs import Contender, Host, Trial
from bench.report.results import WITHIN_TEN_PERCENT, Comparison
from bench.workloads.signals import SignalCase, SignalJob

_MINUTE_OF_AUDIO = 2_880_000
_MODES = ("edge", "reflect", "symmetric", "wrap")
_RESNET_LAYERS = ((56, 64), (28, 128), (14, 256), (7, 512))  # The side, and the channels.

# Ratios are per multiplication of the plain sum. So ten times the data in 12 times the time is
# 10/12, and ten times the taps in 2.5 times the time is 4.
_COMPARISONS = {
    "fft": [Comparison("The FFT against OpenCV's filter2D", "fft", ["opencv"])],
    "growth": [
        Comparison("Ten times the data, per operation", "10x data", ["1x"], 10 / 12),
        Comparison("Ten times the taps, per operation", "10x taps", ["1x"], 10 / 2.5),
    ],
    "modes": [
        Comparison(f"{mode} against zeros", mode, ["zeros"], WITHIN_TEN_PERCENT) for mode in _MODES
    ],
    "direct": [Comparison("The direct sum against OpenCV's filter2D", "direct", ["opencv"])],
}

# A row's family, and its cases by the name of their contender.
_Row = tuple[str, dict[str, SignalCase]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("rows").add_argument
    add("--check", nargs="+", action="extend", choices=_COMPARISONS, help="(all)")
    add("--samples", type=int, default=_MINUTE_OF_AUDIO, help="of a signal (%(default)s)")
    add("--side", type=int, default=2048, help="of a large image (%(default)s)")
    parser.set_defaults(dtype="float32")


def plan(options: argparse.Namespace) -> tuple[list[Trial], list[Comparison]]:
    checks = [check for check in _COMPARISONS if check in (options.check or _COMPARISONS)]
    trials = []
    for family, cases in itertools.chain(*(_rows(check, options) for check in checks)):
        contenders = [
            Contender(name, Host(library, options.threads), SignalJob(library, case))
            for name, case in cases.items()
            if (library := "opencv" if name == "opencv" else "fastconv") != "opencv"
            or importlib.util.find_spec("cv2")
        ]
        case = next(iter(cases.values()))
        name = "-".join("x".join(map(str, sizes)) for sizes in (case.size, case.kernel))
        labels = {"pass": "backprop_input" if case.is_gradient else "forward"}
        trials.append(Trial(name, family, labels, contenders))
    return trials, [comparison for check in checks for comparison in _COMPARISONS[check]]


def _rows(check: str, options: argparse.Namespace) -> Iterator[_Row]:
    signal, image = (max(options.samples, 20),), (max(options.side, 4),) * 2
    if check == "fft":
        shapes = [(image, (31, 31)), (image, (64, 64))]
        for size, kernel in [*shapes, *((signal, (taps,)) for taps in (1023, 4095, 48_000))]:
            case = SignalCase(size, kernel, algorithm="fft")
            yield f"{len(size)}-D", {"fft": case, "opencv": case}
    elif check == "growth":
        for taps in (1023, 4800, 48_000):
            case = SignalCase(signal, (taps,), algorithm="fft")
            longer = replace(case, size=(10 * signal[0],)), replace(case, kernel=(10 * taps,))
            yield "growth", {"1x": case, "10x data": longer[0], "10x taps": longer[1]}
    elif check == "modes":
        layers = [SignalCase((side, side), (3, 3), 8, width) for side, width in _RESNET_LAYERS]
        for layer in [SignalCase((image[0] // 2,) * 2, (3, 3)), *layers]:
            for case in (layer, replace(layer, is_gradient=True)):
                modes = {mode: replace(case, padding_mode=mode) for mode in _MODES}
                yield "modes", {"zeros": case, **modes}
    else:
        for taps in (31, 127):
            case = SignalCase(signal, (taps,), algorithm="direct")
            yield "direct", {"direct": case, "opencv": case}
