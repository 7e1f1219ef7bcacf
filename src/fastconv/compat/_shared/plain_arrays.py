"""The operands that a drop-in takes itself."""

import numpy as np

from ..._inner import Array
from .drop_in import Declined

_PLAIN_DATA = (list, tuple, range, int, float, complex, np.generic)
# The character codes of the dtypes that the core can sum, itself or in a wider one.
_CODES = "?bBhHiIlLqQefdFD"


def plain_array(value: object, codes: str = _CODES) -> Array:
    """An array of one of the dtypes with these character codes. Other array types are declined."""
    if type(value) is not np.ndarray:
        if type(value) is not np.memmap and not isinstance(value, _PLAIN_DATA):
            raise Declined(f"an array of type {type(value).__name__}")
        value = np.asarray(value)
    # The types of ml_dtypes reuse NumPy's codes, and are told by being user-defined.
    if value.dtype.char not in codes or value.dtype.isbuiltin == 2:
        raise Declined(f"the data type {value.dtype}")
    return value
