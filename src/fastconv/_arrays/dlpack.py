"""`np.from_dlpack`, extended to bfloat16."""

import importlib
from typing import Any

import numpy as np

from .._fastconv import relabel_bfloat16
from .._problem.types import Array
from .dtypes import DType


class _Relabeller:
    """Stands between an array and NumPy, and labels an export of bfloat16 as uint16."""

    def __init__(self, source: Any) -> None:
        self.source = source
        self.relabelled = False

    def __dlpack__(self, **request: Any) -> Any:
        capsule = self.source.__dlpack__(**request)
        self.relabelled = relabel_bfloat16(capsule)
        return capsule


def from_dlpack(source: object) -> Array:
    """View the memory of a CPU array that has `__dlpack__`."""
    relabeller = _Relabeller(source)
    array: Array = np.from_dlpack(relabeller)
    return array.view(_bfloat16()) if relabeller.relabelled else array


def _bfloat16() -> DType:
    try:
        dtype: DType = np.dtype(importlib.import_module("ml_dtypes").bfloat16)
    except ModuleNotFoundError as error:
        raise TypeError("NumPy needs ml_dtypes for bfloat16: pip install ml_dtypes") from error
    return dtype
