"""The copying behind im2col: a few large strided copies, however many taps there are."""

import math

import numpy as np

from .._problem.types import Array, Shape
from .pieces import Footprint, Piece, footprint, halves, peeled, trimmed

# Ctrl-C waits for one copy of at most this size, which takes tens of milliseconds at worst.
_PIECE_BYTES = 2**23

# A piece that reaches the padding is read from a padded tile, small enough to stay in cache.
_TILE_BYTES = 2**20

# Tiles cost one more copy of the image, which is lost in the rest if windows overlap this much.
# Below it, only the border goes through tiles, unless padding is this share of the places.
_OVERLAP_FOR_TILES = 4
_WIDE_BORDER_SHARE = 0.25

# NumPy copies along the target's innermost axis. With one channel last, that is a row of taps, and
# up to a 4x4 kernel the rows are so short that a copy for each tap was up to three times quicker.
_SHORT_ROW = 4
_LARGE_TAP_ELEMENTS = 2**10


def gather(image: Array, columns: Array, piece: Piece, zeroed: bool) -> None:
    """Fill a piece of `columns`. If it is `zeroed` already, the padding need not be written."""
    under = footprint(piece)
    target, places = columns[under.in_columns], math.prod(under.shape)
    fits = under.inside or places * image.itemsize <= _TILE_BYTES
    if target.size == 1 or (fits and target.nbytes <= _PIECE_BYTES):
        _copy(_windows(_tile(image, under), under, target.shape), target)
        return
    real = trimmed(piece)
    if real != piece:
        if not zeroed:
            target[...] = np.zeros((), image.dtype)
        parts, zeroed = [real] if real else [], True
    elif under.inside:
        # In the order of memory, so that each half is written in long runs.
        parts = halves(piece, sorted(range(target.ndim), key=lambda a: -abs(target.strides[a])))
    elif _suits_tiles(target.size, places, image[under.in_image].size):
        parts = halves(piece)
    else:
        parts = peeled(piece)
    for part in parts:
        gather(image, columns, part, zeroed)


def _suits_tiles(elements: int, places: int, real_places: int) -> bool:
    wide_border = places - real_places >= _WIDE_BORDER_SHARE * places
    return elements >= places * (1 if wide_border else _OVERLAP_FOR_TILES)


def _copy(windows: Array, target: Array) -> None:
    taps = target.shape[1::2]
    count = math.prod(taps)
    if (
        1 < taps[-2] <= _SHORT_ROW
        and target.strides[-3] == target.itemsize
        and count <= min(_SHORT_ROW**2, target.size // _LARGE_TAP_ELEMENTS)
    ):
        for tap in np.ndindex(taps):
            index = tuple(part for place in tap for part in (slice(None), place))
            target[index] = windows[index]
    else:
        target[...] = windows


def _tile(image: Array, under: Footprint) -> Array:
    if under.inside:
        return image[under.in_image]
    tile = np.zeros(under.shape, image.dtype)
    tile[under.in_footprint] = image[under.in_image]
    return tile


def _windows(tile: Array, under: Footprint, shape: Shape) -> Array:
    dtype = tile.dtype
    if dtype.kind == "O":
        return under.windows(tile, shape)
    if not dtype.hasobject:
        # As bytes, since as_strided cannot describe every record or third-party type.
        return under.windows(tile.view(f"V{dtype.itemsize}"), shape).view(dtype)
    # Variable-width strings and records that hold objects have no such view, and are indexed.
    indices = np.ogrid[tuple(map(slice, shape))]
    axes = zip(under.steps, indices[::2], indices[1::2], strict=True)
    places = (outputs * steps[0] + taps * steps[1] for steps, outputs, taps in axes)
    windows: Array = tile[tuple(places)]
    return windows
