"""Random calls: sizes from tiny to large, odd aspect ratios and layouts, and awkward values."""

import importlib
import importlib.util
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

Array = np.ndarray[Any, Any]
Shape = tuple[int, ...]

_MODES = ("full", "same", "valid")
_BORDERS = ("reflect", "constant", "nearest", "mirror", "wrap")
_REALS = ("f8", "f8", "f8", "f4", "f4", "f4", "u1", "u2", "i2", "i4", "i8", "?")
_VALUES = ("noise",) * 6 + ("a NaN", "a gap", "1% NaN", "infinity", "huge", "sparse", "flat")


class Call(NamedTuple):
    """`run` looks its function up each time, so it follows the switch."""

    library: str
    text: str
    run: Callable[[], object]


class Dice:
    """The random choices of one call."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.notes = [f"seed {seed}"]

    def pick(self, choices: Sequence[Any]) -> Any:
        return choices[self.random.integers(len(choices))]

    def count(self, most: float, least: float = 1) -> int:
        """Each decade is as likely as another."""
        return int(math.exp(self.random.uniform(math.log(least), math.log(max(most, least) + 1))))

    def shape(self, rank: int, most: float) -> Shape:
        size, shares = self.count(most), self.random.dirichlet([self.pick([1, 20])] * rank)
        return tuple(max(round(size**share), 1) for share in shares)

    def array(self, shape: Shape, dtype: str) -> Array:
        values, kind = self.pick(_VALUES), np.dtype(dtype).kind
        array = self.random.random(shape) * (1 if kind in "fc" else 100)
        if values == "sparse":
            array *= self.random.random(shape) < 0.01
        elif values == "flat":
            array[...] = array.flat[0]
        elif values == "huge" and np.dtype(dtype).itemsize >= 4:
            array *= 1e32 if kind in "fc" else 2 ** (4 * np.dtype(dtype).itemsize - 2)
        elif values != "noise" and kind in "fc":
            start, scattered = self.random.integers(array.size), self.random.random(shape) < 0.01
            gap = slice(start, start + (array.size // 400 + 1 if values == "a gap" else 1))
            array.reshape(-1)[scattered.ravel() if "%" in values else gap] = (
                np.inf if values == "infinity" else np.nan
            )
        else:
            values = "noise"
        array, layout = array.astype(dtype), self.pick(["C"] * 5 + ["F", "strided", "reversed"])
        self.notes += [word for word in (values, layout) if word not in ("noise", "C")]
        if layout == "strided":
            return np.repeat(array, 2, -1)[..., ::2]
        return np.flip(array) if layout == "reversed" else np.asarray(array, order=layout)

    def call(self, path: str, *args: Any, **kwargs: Any) -> Call:
        home, _, name = path.rpartition(".")
        module = importlib.import_module(home)
        shown = [*map(_show, args), *(f"{key}={_show(value)}" for key, value in kwargs.items())]
        text = f"{path}({', '.join(shown)}): {', '.join(self.notes)}"
        return Call(path.partition(".")[0], text, lambda: getattr(module, name)(*args, **kwargs))


def _show(value: Any) -> str:
    if not hasattr(value, "shape"):
        return repr(value)
    return f"{str(value.dtype).removeprefix('torch.')}{list(value.shape)}"


def _sequences(dice: Dice) -> Call:
    dtype = dice.pick([*_REALS, "c8", "c16", "f2"])
    length = dice.count(1e6)
    taps = dice.count(min(2 * length, (2e9 if dtype == "?" else 1e8) / length))
    operands = [dice.array((size,), dtype) for size in (length, taps)]
    return dice.call(dice.pick(["numpy.convolve", "numpy.correlate"]), *operands, dice.pick(_MODES))


def _signals(dice: Dice) -> Call:
    name = dice.pick(["convolve", "correlate", "fftconvolve", "oaconvolve", "convolve2d"])
    rank = 2 if name == "convolve2d" else dice.pick([1, 1, 2, 2, 3])
    options: dict[str, Any] = {"mode": dice.pick(_MODES)}
    if name in ("convolve", "correlate"):
        options["method"] = dice.pick(["auto", "auto", "direct", "fft"])
    dtype = dice.pick([*_REALS[:-1], "c8", "c16"])
    is_slow = name == "convolve2d" or options.get("method") == "direct" or dtype == "i8"
    shape = dice.shape(rank, 1e5 if is_slow else 5e5)
    kernel = dice.shape(rank, 3e6 / math.prod(shape) if is_slow else 4 * math.prod(shape))
    kernel = tuple(map(min, kernel, shape))
    return dice.call(
        f"scipy.signal.{name}", dice.array(shape, dtype), dice.array(kernel, dtype), **options
    )


def _images(dice: Dice) -> Call:
    shape = dice.shape(dice.pick([1, 2, 2, 2, 3, 3, 4]), 1e6)
    image, room = dice.array(shape, dice.pick([*_REALS, "c8"])), 3e7 / math.prod(shape)
    axis, mode = dice.pick(range(len(shape))), dice.pick(_BORDERS)
    taps = dice.count(min(room, dice.pick([30, 1e5])))
    kernel = tuple(map(min, dice.shape(len(shape), min(room, 500)), shape))
    lines = math.prod(shape) / shape[axis]
    name, *arguments = dice.pick(
        [
            ("gaussian_filter", min(taps / 8, 300)),
            ("gaussian_filter1d", taps / 8, axis),
            ("gaussian_laplace", min(taps / 8, 9)),
            ("gaussian_gradient_magnitude", min(taps / 8, 9)),
            ("uniform_filter", dice.count(100)),
            ("uniform_filter1d", dice.count(min(1e7 / lines, 1e6)), axis),
            ("correlate1d", dice.random.standard_normal(taps), axis),
            ("convolve", dice.random.standard_normal(kernel) * (dice.random.random(kernel) < 0.7)),
            ("sobel", axis),
            ("laplace",),
        ]
    )
    return dice.call(f"scipy.ndimage.{name}", image, *arguments, mode=mode)


def _footprint(dice: Dice, shape: Shape, most: float) -> Array:
    lengths = tuple(map(min, dice.shape(len(shape), min(most, dice.pick([30, 3000]))), shape))
    footprint = dice.random.random(lengths) < dice.pick([1, 1, 0.7, 0.1])
    footprint[tuple(length // 2 for length in lengths)] = True
    return footprint


def _windows(dice: Dice) -> Call:
    shape = dice.shape(dice.pick([1, 2, 2, 2, 3, 3, 4]), 1e6)
    image, size = dice.array(shape, dice.pick(_REALS)), math.prod(shape)
    # SciPy's table of offsets grows with the square of the footprint.
    footprint, mode = _footprint(dice, shape, 5e6 / size), dice.pick(_BORDERS)
    name, options = dice.pick(
        [
            ("median_filter", {"footprint": footprint}),
            ("median_filter", {"size": footprint.shape}),
            ("percentile_filter", {"percentile": dice.count(99), "footprint": footprint}),
            ("minimum_filter", {"size": dice.count(1000)}),
            ("maximum_filter1d", {"size": dice.count(1e4), "axis": dice.pick(range(len(shape)))}),
            ("grey_dilation", {"footprint": footprint}),
            ("white_tophat", {"footprint": footprint}),
        ]
    )
    return dice.call(f"scipy.ndimage.{name}", image, **options, mode=mode)


def _masks(dice: Dice) -> Call:
    shape = dice.shape(dice.pick([1, 2, 2, 2, 3]), 1e6)
    image = dice.array(shape, "f4") > dice.pick([0.01, 0.5, 0.99])
    name = dice.pick(["erosion", "dilation", "opening", "closing", "fill_holes"])
    options = {"structure": dice.pick([None, _footprint(dice, shape, min(2e7 / image.size, 400))])}
    if name != "fill_holes":
        options["iterations"] = dice.pick([1, 1, 1, 2, 5, 100, 0])
        options["mask"] = dice.pick([None, None, dice.random.random(shape) < 0.7])
    return dice.call(f"scipy.ndimage.binary_{name}", image, **options)


def _resampling(dice: Dice) -> Call:
    shape = dice.shape(dice.pick([1, 1, 2]), 1e6)
    up, down = (dice.pick([1, 1, dice.count(10), dice.count(1000)]) for _ in range(2))
    up = min(up, int(3e6 * down / math.prod(shape)))
    taps = dice.random.standard_normal(
        dice.count(min(1e8 * down / math.prod(shape), 40 * max(up, down)))
    )
    data = dice.array(shape, dice.pick([*_REALS, "c16"]))
    axis, mode = dice.pick(range(len(shape))), dice.pick(["constant", "constant", "edge", "line"])
    return dice.call(
        "scipy.signal.upfirdn", taps.astype(dice.pick("fd")), data, up, down, axis, mode
    )


def _astronomy(dice: Dice) -> Call:
    shape = dice.shape(dice.pick([1, 2, 2, 3]), 1e6)
    lengths = dice.shape(len(shape), min(5e7 / math.prod(shape), 3000))
    kernel = dice.random.random([min(pair) | 1 for pair in zip(lengths, shape, strict=True)]) + 0.01
    boundary = dice.pick(["fill", "fill", "extend", "wrap"])
    return dice.call(
        "astropy.convolution.convolve", dice.array(shape, dice.pick(_REALS)), kernel, boundary
    )


def _layers(dice: Dice) -> Call:
    import torch

    rank, groups = dice.pick([1, 2, 2, 2, 3]), dice.pick([1, 1, 1, dice.count(256)])
    inputs, outputs = (dice.count(256 / groups if groups < 8 else 2) for _ in range(2))
    batch = dice.count(16)
    size = dice.shape(rank, 2e6 / (batch * groups * max(inputs, outputs)))
    room = 1e9 / (batch * groups * inputs * outputs * math.prod(size))
    kernel = dice.pick([(1,) * rank, (3,) * rank, (3,) * rank, dice.shape(rank, min(room, 2e5))])
    kernel = tuple(map(min, kernel, size))
    is_transposed = dice.random.random() < 0.2
    channels = (inputs * groups, outputs) if is_transposed else (outputs * groups, inputs)
    dtype = dice.pick(["f4", "f4", "f4", "f8"])
    x = torch.from_numpy(dice.array((batch, inputs * groups, *size), dtype).copy("K"))
    w = torch.from_numpy(dice.random.standard_normal((*channels, *kernel)).astype(dtype))
    options = {"stride": dice.pick([1, 1, 2]), "padding": dice.pick([0, min(kernel) // 2])}
    name = f"torch.conv{'_transpose' * is_transposed}{rank}d"
    options["padding"] *= not is_transposed
    return dice.call(name, x, w, groups=groups, **options)


# What draws each kind, and the module that it needs.
KINDS: dict[str, tuple[Callable[[Dice], Call], str]] = {
    "sequences": (_sequences, "numpy"),
    "signals": (_signals, "scipy"),
    "images": (_images, "scipy"),
    "layers": (_layers, "torch"),
    "windows": (_windows, "scipy"),
    "masks": (_masks, "scipy"),
    "resampling": (_resampling, "scipy"),
    "astronomy": (_astronomy, "astropy"),
}


def draw(seed: int, kinds: Sequence[str]) -> Call | None:
    """The call of a seed, unless its kind is not wanted or not installed."""
    kind = list(KINDS)[seed % len(KINDS)]
    make, needs = KINDS[kind]
    return make(Dice(seed)) if kind in kinds and importlib.util.find_spec(needs) else None
