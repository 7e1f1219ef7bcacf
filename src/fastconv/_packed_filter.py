"""A filter that keeps the forms into which the kernels rearrange it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _fastconv
from ._arrays.dtypes import check_supported, native
from ._arrays.operands import as_array
from ._problem.formats import spatial_rank
from ._problem.types import Array, Shape

# The bound on packed forms. Widening a half type doubles a filter and a Winograd transform can
# multiply it by 8, so this has room for two passes of the worst case. The allowance is for small
# filters, which are mostly padding once packed.
_BOUND_MULTIPLE = 32
_BOUND_ALLOWANCE_BYTES = 2**20
_MOST_FORMS = 16


class PackedFilter:
    """A copy of a filter that is packed once and then reused. It goes wherever `w` goes.

    Each pass, algorithm and format may need its own packed form, made on first use. Their number
    and bytes are bounded, as docs/reference.md states, and the oldest go first. It is safe to
    share between threads and across a fork, and pickles without its packed forms.

    Raises:
        ValueError: `w` does not have 3, 4 or 5 axes.
        TypeError: Its dtype is not supported.

    Example:
        >>> import numpy as np
        >>> import fastconv
        >>> packed = fastconv.PackedFilter(np.ones((3, 3, 3, 4), np.float32))
        >>> fastconv.conv(np.ones((1, 8, 8, 3), np.float32), packed).shape
        (1, 6, 6, 4)
    """

    __slots__ = ("__weakref__", "_forms", "_weights")

    def __init__(self, w: "ArrayLike | PackedFilter") -> None:
        array = w._weights if isinstance(w, PackedFilter) else as_array(w, "w")
        check_supported(array.dtype, "w")
        spatial_rank(array.shape, "w")
        self._weights: Array = array.astype(native(array.dtype), order="C")
        self._weights.flags.writeable = False
        # This dict is replaced whole and never changed, so it needs no lock that a fork could
        # leave held. Threads that race will at worst pack a form twice.
        self._forms: dict[bytes, _fastconv.Packing] = {}

    @property
    def shape(self) -> Shape:
        """The filter's shape."""
        return self._weights.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The filter's dtype, in native byte order."""
        return self._weights.dtype

    def __repr__(self) -> str:
        return f"PackedFilter(shape={self.shape}, dtype={self.dtype})"

    def __reduce__(self) -> tuple[type["PackedFilter"], tuple[Array]]:
        return type(self), (self._weights,)

    def _pack(self, operation: _fastconv.Operation, w: Array) -> _fastconv.Packing | None:
        """Make and keep the form that `operation` reads; `w` is the filter as the core takes it."""
        bound = _BOUND_MULTIPLE * self._weights.nbytes + _BOUND_ALLOWANCE_BYTES
        if not 0 < operation.packed_bytes <= bound:
            return None
        packing = operation.pack(w)
        forms = {**self._forms, operation.packing_key: packing}
        while len(forms) > _MOST_FORMS or sum(form.nbytes for form in forms.values()) > bound:
            del forms[next(iter(forms))]
        self._forms = forms
        return packing


# The package's accessors are functions, so that the public class shows only what users may call.


def weights_of(w: Array | PackedFilter) -> Array:
    """A filter's values, whether or not it is packed."""
    return w._weights if isinstance(w, PackedFilter) else w


def packing_of(
    packed: PackedFilter, key: bytes, operation: _fastconv.Operation, w: Array
) -> _fastconv.Packing | None:
    """The form that `operation` reads, whose `packing_key` is `key`. None if it keeps none."""
    return packed._forms.get(key) or packed._pack(operation, w)
