"""Random layers of the kinds that networks have. Prices are fitted on these and on no list."""

import math
import random
from collections.abc import Iterator

from bench.workloads.layers.cases import FORMATS, PASSES, Case
from bench.workloads.layers.geometry import Layer

# Smaller layers are all overhead, and larger ones would only make the timing slow.
_FLOPS = (2e5, 2.5e9)
_MOST_ELEMENTS = 6e6
_SHARE_OF_SIGNALS = 0.08


def random_cases(count: int, seed: int) -> Iterator[Case]:
    draw = random.Random(seed)
    while count > 0:
        if draw.random() < _SHARE_OF_SIGNALS:
            case = Case(_random_signal(draw), "forward", "channels_first")
        else:
            case = Case(_random_layer(draw), draw.choice(PASSES), draw.choice(FORMATS))
        layer = case.layer
        if min(layer.output_size) < 1 or not _FLOPS[0] <= layer.flops <= _FLOPS[1]:
            continue
        if max(math.prod(case.shape(role)) for role in ("x", "w", "dy")) <= _MOST_ELEMENTS:
            count -= 1
            yield case


def _random_signal(draw: random.Random) -> Layer:
    """One channel, under a filter of any length."""
    rank = draw.choice((1, 1, 2, 2, 3))
    side, taps = (round(2 ** (draw.uniform(*bits) / rank)) for bits in ((12, 22), (2, 12)))
    ones, padding = (1,) * rank, (taps // 2,) * rank
    return Layer(
        "signal", "signal", 1, 1, (side,) * rank, 1, (taps,) * rank, ones, padding, ones, 1
    )


def _random_layer(draw: random.Random) -> Layer:
    def wide() -> int:
        usual = draw.choice((16, 24, 32, 32, 48, 64, 64, 96, 128, 128, 192, 256, 384, 512, 1024))
        return usual if draw.random() < 0.9 else draw.randint(17, 200)

    def few() -> int:
        return draw.choice((1, 2, 3, 3, 4, 8))

    kind = draw.choices(
        ("dense", "pointwise", "stem", "head", "depthwise", "groups", "narrow"),
        (7, 3, 2, 1, 3, 2, 1),
    )[0]
    groups = {"depthwise": wide(), "groups": draw.choice((2, 4, 8, 16, 32, 64))}.get(kind, 1)
    width = draw.choice((2, 4, 4, 8, 8, 16, 32))
    inputs, outputs = {
        "stem": (few(), wide()),
        "head": (wide(), few()),
        "depthwise": (1, 1),
        "groups": (width, width),
        "narrow": (few(), few()),
    }.get(kind, (wide(), wide()))

    rank = draw.choices((1, 2, 3), (2, 10, 1))[0]
    sides = {
        1: (100, 500, 2000, 8000, 32000),
        2: (1, 4, 7, 7, 14, 14, 17, 28, 28, 33, 56, 56, 64, 112, 128, 224),
        3: (4, 8, 16, 24, 32),
    }
    taps = {
        1: (3, 5, 7, 11, 16, 41, 127),
        2: (2, 3, 3, 3, 3, 3, 3, 4, 5, 5, 7, 11),
        3: (3, 3, 3, 2, 5),
    }
    kernel = [1 if kind == "pointwise" else draw.choice(taps[rank])] * rank
    if draw.random() < 0.1:
        kernel[draw.randrange(rank)] = 1
    stride = draw.choices((1, 2, max(kernel) // 2 + 1), (7, 3, 0.5))[0]
    dilation = draw.choices((1, 2, 6), (12, 1, 0.5))[0] if stride == 1 else 1
    padding = tuple((size - 1) // 2 * dilation for size in kernel)
    return Layer(
        name=kind,
        family=kind,
        batch=draw.choice((1, 1, 2, 4, 8, 8, 32)),
        in_channels=groups * inputs,
        size=(draw.choice(sides[rank]),) * rank,
        out_channels=groups * outputs,
        kernel=tuple(kernel),
        stride=(stride,) * rank,
        padding=padding if draw.random() < 0.9 else (0,) * rank,
        dilation=(dilation,) * rank,
        groups=groups,
    )
