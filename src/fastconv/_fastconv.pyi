from collections.abc import Sequence
from typing import Any, final

from numpy.typing import NDArray

MAX_THREADS: int
compiler: str

@final
class Packing:
    @property
    def nbytes(self) -> int: ...

@final
class Operation:
    def __init__(
        self,
        *,
        kind: str,
        dtype: str,
        batch: int,
        groups: int,
        input_channels: int,
        output_channels: int,
        input_size: Sequence[int],
        output_size: Sequence[int],
        kernel_size: Sequence[int],
        stride: Sequence[int],
        dilation: Sequence[int],
        padding_before: Sequence[int],
        channels_last: bool,
        filter_axes: Sequence[int],
        activation: str | None,
        algorithm: str,
        packed: bool,
        threads: int,
        tuning: dict[str, int | str] | None = None,
    ) -> None: ...
    @property
    def algorithm(self) -> str: ...
    @property
    def method(self) -> str: ...
    @property
    def isa(self) -> str: ...
    @property
    def threads(self) -> int: ...
    @property
    def tasks(self) -> int: ...
    @property
    def workspace_bytes(self) -> int: ...
    @property
    def shard_size(self) -> int | None: ...
    @property
    def reason(self) -> str: ...
    @property
    def packing_key(self) -> bytes: ...
    @property
    def packed_bytes(self) -> int: ...
    def run(
        self,
        x: NDArray[Any],
        w: NDArray[Any],
        y: NDArray[Any],
        bias: NDArray[Any] | None,
        packed: Packing | None,
        /,
    ) -> None: ...
    def pack(self, w: NDArray[Any], /) -> Packing: ...

def get_num_threads() -> int: ...
def set_num_threads(n: int, /) -> None: ...
def set_default_num_threads(n: int, /) -> None: ...
def supported_isas() -> list[str]: ...
def get_isa() -> str: ...
def set_isa(name: str, /) -> None: ...
def cache_sizes() -> tuple[int, int, int]: ...
def poison_workspace(on: bool, /) -> None: ...
def fma_loop(iterations: int, threads: int, /) -> float: ...
