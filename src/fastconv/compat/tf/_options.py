"""TensorFlow's ways to write strides, padding, format and dilations, as native options."""

from dataclasses import dataclass
from typing import Any

from ..._inner import (
    SPATIAL_LETTERS,
    Array,
    Shape,
    as_array,
    choice,
    data_format_name,
    integer,
    plain,
    show,
)


@dataclass(frozen=True)
class Translation:
    rank: int  # spatial axes
    data_format: str
    native: dict[str, Any]  # keyword arguments of the native functions

    def data(self, value: object, name: str) -> Array:
        """Check the rank of an array in `data_format`."""
        array = as_array(value, name)
        if array.ndim != self.rank + 2:
            raise ValueError(
                f"{name} must have {self.rank + 2} axes ({self.data_format}), "
                f"got shape {array.shape}"
            )
        return array

    def channels(self, shape: Shape) -> int:
        return shape[self.data_format.index("C")]


def translate(
    rank: int, strides: object, padding: object, data_format: object, dilations: object
) -> Translation:
    letters = _data_format(rank, plain(data_format))
    native = {
        "stride": _steps(plain(strides), "strides", letters),
        "padding": _padding(plain(padding), letters),
        "dilation": _steps(plain(dilations), "dilations", letters),
        "data_format": letters,
        "filter_format": SPATIAL_LETTERS[rank] + "IO",  # It does not follow data_format.
    }
    return Translation(rank, letters, native)


def _data_format(rank: int, name: object) -> str:
    names = data_format_name(rank, True), data_format_name(rank, False)
    if name is None:
        return names[0]
    if rank == 1 and name in ("NHWC", "NCHW"):  # TensorFlow's older names for the 1-D formats.
        name = str(name).replace("H", "")
    return choice(name, "data_format", names)


def _steps(value: object, name: str, letters: str) -> Shape:
    rank = len(letters) - 2
    if not isinstance(value, list | tuple):
        value = [1 if value is None else value]
    steps = tuple(integer(step, name, 1) for step in value)
    if len(steps) == len(letters):
        return _spatial(steps, name, letters, 1)
    if len(steps) not in (1, rank):
        counts = " or ".join(map(str, sorted({1, rank, len(letters)})))
        raise ValueError(f"{name} must be an integer or {counts} of them, got {show(value)}")
    return steps if len(steps) == rank else steps * rank


def _padding(value: object, letters: str) -> object:
    if isinstance(value, str) and value in ("SAME", "VALID"):
        return value
    if isinstance(value, list | tuple) and len(value) == len(letters):
        pairs = tuple(tuple(pair) for pair in value if isinstance(pair, list | tuple))
        if len(pairs) == len(letters) and all(len(pair) == 2 for pair in pairs):
            return _spatial(pairs, "padding", letters, (0, 0))
    raise ValueError(
        f"padding must be 'SAME', 'VALID' or {len(letters)} [before, after] pairs in the order "
        f"{letters}, got {show(value)}"
    )


def _spatial(values: tuple[Any, ...], name: str, letters: str, neutral: object) -> tuple[Any, ...]:
    """Drop the batch and channel entries, which must have no effect."""
    by_letter = dict(zip(letters, values, strict=True))
    if (by_letter.pop("N"), by_letter.pop("C")) != (neutral, neutral):
        raise ValueError(
            f"{name} must be {neutral} on the batch and channel axes (0 and {letters.index('C')} "
            f"in {letters}), got {show(values)}"
        )
    return tuple(by_letter.values())
