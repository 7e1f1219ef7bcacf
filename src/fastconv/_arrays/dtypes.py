"""Which dtype a result has, which it is summed in, and which the core can read."""

from typing import Any, TypeAlias

import numpy as np

DType: TypeAlias = np.dtype[Any]

_FLOAT32 = np.dtype(np.float32)


def native(dtype: DType) -> DType:
    """The dtype that has this one's name."""
    dtype = dtype if dtype.isnative else dtype.newbyteorder("=")
    # A long and a long long of one size are equal, and so share cached plans. One stands for both.
    return np.dtype(dtype.str) if dtype.kind in "iu" and is_numpys_own(dtype) else dtype


def is_bfloat16(dtype: DType) -> bool:
    # The type is told by its name, so that ml_dtypes need not be imported.
    return dtype.type.__name__ == "bfloat16"


def is_numpys_own(dtype: DType) -> bool:
    """Whether `kind` and `char` can be trusted: ml_dtypes' int1 has the `char` of float16."""
    return dtype.type.__module__ == "numpy"


def is_float(dtype: DType) -> bool:
    # By size, since on Windows and Apple silicon a long double equals float64 in all but its code.
    return dtype.kind == "f" and dtype.itemsize <= 8 if is_numpys_own(dtype) else is_bfloat16(dtype)


def is_complex(dtype: DType) -> bool:
    return dtype.kind == "c" and dtype.itemsize <= 16 and is_numpys_own(dtype)


def is_inexact(dtype: DType) -> bool:
    return is_float(dtype) or is_complex(dtype)


def real_dtype(dtype: DType) -> DType:
    """The dtype of the parts of a complex number. Any other dtype stands for itself."""
    return np.dtype(dtype.char.lower()) if is_complex(dtype) else dtype


def check_supported(dtype: DType, name: str) -> None:
    kind = dtype.kind if is_numpys_own(dtype) else "V"
    if is_inexact(dtype) or kind in "bi" or (kind == "u" and dtype.itemsize < 8):
        return
    advice = "; cast it to int64" if kind == "u" else ""
    raise TypeError(
        f"{name} has dtype {dtype}, but must be float16, bfloat16, float32, float64, complex64, "
        f"complex128, bool or an integer type other than uint64{advice}"
    )


def result_dtype(first: DType, second: DType) -> DType:
    """The dtype of a result, from those of two supported operands."""
    inexact = {native(dtype) for dtype in (first, second) if is_inexact(dtype)}
    if len(inexact) == 1:
        return inexact.pop()
    # Two different floats have float32 or more in common, float16 and bfloat16 included.
    least = _FLOAT32 if inexact else np.dtype(np.int32)
    return np.promote_types(*(np.promote_types(native(dtype), least) for dtype in (first, second)))


def accumulator_dtype(result: DType) -> DType:
    return _FLOAT32 if result.itemsize == 2 else result


def readable_dtype(operand: DType, accumulator: DType) -> DType:
    """The dtype in which the core is given an operand. It widens half types itself."""
    if is_complex(operand):
        return accumulator
    real = real_dtype(accumulator)
    return native(operand) if real == _FLOAT32 and is_float(operand) else real
