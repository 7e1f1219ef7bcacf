"""Makes a Dask array of any operand, without reading one that is stored."""

import math
import mmap
import operator
import uuid
from typing import Any

import numpy as np

from ..._inner import Array, as_array, check_supported
from .._shared.extras import needs_extra
from ._graphs import DaskArray

with needs_extra("dask"):
    import dask.array as da
    from dask.array.core import normalize_chunks
    from dask.base import is_dask_collection


class _Store:
    """Shows Dask only the slices of a stored array, since it would copy or hash all the rest."""

    def __init__(self, source: Any, name: str) -> None:
        self.shape = tuple(map(operator.index, source.shape))
        self.ndim = len(self.shape)
        self.dtype = np.dtype(source.dtype)
        self._source = source
        self._name = name
        self._token = uuid.uuid4().hex

    def __dask_tokenize__(self) -> str:
        return self._token

    def __getitem__(self, index: tuple[slice, ...]) -> Array:
        part = self._source[index]
        # netCDF returns masked arrays even where no value is missing.
        return as_array(part if np.ma.is_masked(part) else np.ma.getdata(part), self._name)


def as_dask_array(value: Any, name: str) -> DaskArray:
    if is_dask_collection(value) and isinstance(getattr(value, "data", None), da.Array):
        value = value.data  # This is how xarray holds one.
    if isinstance(value, da.Array):
        if any(map(math.isnan, value.shape)):
            raise ValueError(
                f"{name} has shape {value.shape}, with chunks of unknown size: "
                f"call {name}.compute_chunk_sizes() first"
            )
        as_array(da.utils.meta_from_array(value), name)  # Refuses masked chunks.
        return value

    source = _source(value, name)
    check_supported(source.dtype, name)
    # Chunks follow the units of storage, so that none of those is read twice.
    units = getattr(value, "shards", None) or getattr(value, "chunks", None)
    wanted = "auto" if math.prod(source.shape) else -1
    chunks = normalize_chunks(wanted, source.shape, dtype=source.dtype, previous_chunks=units)
    return da.from_array(source, chunks, meta=np.empty((0,) * source.ndim, source.dtype))


def _source(value: Any, name: str) -> _Store | Array:
    """A store if the values may lie outside memory, else an array, which Dask will copy."""
    if not isinstance(value, np.ndarray | np.generic) and hasattr(value, "__getitem__"):
        try:
            return _Store(value, name)
        except (AttributeError, TypeError):
            pass  # A list has no shape, and a PyTorch tensor's dtype is not NumPy's.
    array = as_array(value, name)
    return _Store(array, name) if _is_mapped(array) else array


def _is_mapped(array: Array) -> bool:
    """The type does not tell, since a view of a memory map may be a plain array."""
    owner: object = array
    while owner is not None and not isinstance(owner, mmap.mmap):
        owner = owner.obj if isinstance(owner, memoryview) else getattr(owner, "base", None)
    return owner is not None
