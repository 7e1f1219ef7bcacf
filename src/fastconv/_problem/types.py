"""Type aliases shared by the package."""

from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int, ...]
Pairs: TypeAlias = tuple[tuple[int, int], ...]

# What callers may write.
Integers: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | Array
Number: TypeAlias = complex | np.generic | Array
Padding: TypeAlias = str | Integers | Sequence[Sequence[SupportsIndex]]
