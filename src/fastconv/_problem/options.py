"""The one record of a call's options."""

from typing import NamedTuple, SupportsIndex

from .arguments import ATOMS, plain
from .types import Integers, Number, Padding


class Options(NamedTuple):
    """Everything about a call but its arrays, as the caller wrote it and not yet checked.

    Fields have the names and defaults of the public parameters. Build one by name: only
    `_operations.py` relies on their order.
    """

    stride: Integers = 1
    padding: Padding = 0
    dilation: Integers = 1
    groups: SupportsIndex = 1
    data_format: str = "channels_last"
    filter_format: str | None = None
    algorithm: str = "auto"
    padding_mode: str = "constant"
    padding_value: Number = 0
    activation: str | None = None
    result_shape: Integers | None = None  # input_shape, filter_shape or output_shape
    output_padding: Integers | None = None

    def plain(self) -> "Options":
        """The same options in plain Python values, which is how the checks expect them."""
        return Options._make([own if type(own) in ATOMS else plain(own) for own in self])
