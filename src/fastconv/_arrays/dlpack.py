"""`np.from_dlpack`, extended to bfloat16. The structures and codes are those of dlpack.h."""

import ctypes
import importlib
from typing import Any

import numpy as np

from .._types import Array
from .dtypes import DType

_UNSIGNED, _BFLOAT = 1, 4

# These prototypes are private, since other libraries share the attributes of ctypes.pythonapi.
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Tensor(ctypes.Structure):
    """The start of a DLTensor, and so of a DLManagedTensor."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
    )


class _VersionedTensor(ctypes.Structure):
    """The start of a DLManagedTensorVersioned, in version 1."""

    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


class _Relabeller:
    """Stands between an array and NumPy, and labels an export of bfloat16 as uint16."""

    def __init__(self, source: Any) -> None:
        self.source = source
        self.relabelled = False

    def __dlpack__(self, **request: Any) -> Any:
        capsule = self.source.__dlpack__(**request)
        tensor = _tensor_in(capsule)
        if tensor is not None and (tensor.code, tensor.bits) == (_BFLOAT, 16):
            tensor.code, self.relabelled = _UNSIGNED, True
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


def _tensor_in(capsule: object) -> _Tensor | None:
    """None for a capsule of an unknown layout, which NumPy will refuse."""
    name = _capsule_name(capsule)
    address = _capsule_pointer(capsule, name)
    if name == b"dltensor_versioned":
        versioned = _VersionedTensor.from_address(address)
        return versioned.tensor if versioned.major == 1 else None
    return _Tensor.from_address(address) if name == b"dltensor" else None
