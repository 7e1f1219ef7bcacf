import enum
from collections.abc import Sequence
from typing import Any, final

from numpy.typing import NDArray

MAX_THREADS: int
INSTRUCTION_SETS: tuple[str, ...]  # of every architecture
ALGORITHMS: tuple[str, ...]  # every name that `algorithm` takes, "auto" first
METHODS: tuple[Method, ...]  # the registry
compiler: str

class Pass(enum.Enum):
    forward = ...
    backprop_input = ...
    backprop_filter = ...

class DataType(enum.Enum):
    float32 = ...
    float64 = ...
    int32 = ...
    int64 = ...
    float16 = ...
    bfloat16 = ...

class Activation(enum.Enum):
    none = ...
    relu = ...
    relu6 = ...

class PaddingMode(enum.Enum):
    constant = ...
    edge = ...
    reflect = ...
    symmetric = ...
    wrap = ...

@final
class Method:
    @property
    def name(self) -> str: ...
    @property
    def algorithm(self) -> str: ...
    @property
    def strategies(self) -> list[str]:
        """Further names for `algorithm`, each of which forces one way to share the batch."""
    @property
    def is_plain_sum(self) -> bool: ...

@final
class Prices:
    def __init__(self, fields: Sequence[float], /) -> None: ...

@final
class Packing:
    @property
    def nbytes(self) -> int: ...

@final
class Convolution:
    """One pass, in the forward convolution's terms. Channels are per group."""

    def __init__(
        self,
        kind: Pass,
        dtype: DataType,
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
        activation: Activation = ...,
        packed: bool = False,
        is_complex: tuple[bool, bool, bool] = ...,  # x, w and y; `dtype` is that of the parts
        padding_mode: PaddingMode = ...,
        padding_value: bytes = b"",  # one number in the accumulator's dtype, real if x is
    ) -> None: ...

@final
class Operation:
    """A convolution with its plan.

    With `or_direct`, the direct sum is taken where it is cheaper than the named algorithm, or that
    does not apply.
    """

    def __init__(
        self,
        convolution: Convolution,
        algorithm: str,
        threads: int,
        or_direct: bool = False,
    ) -> None: ...
    @property
    def algorithm(self) -> str: ...
    @property
    def candidates(self) -> list[str]:
        """The algorithms that the planner weighed, fastest first."""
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
    @property
    def depends_on_values(self) -> bool:
        """Whether "auto" has left the plain sum, which it does only for ordinary values."""
    def replacement_for(self, first: NDArray[Any], second: NDArray[Any], /) -> Operation | None:
        """The plain sum that `run` hands these operands to, if it does."""
    def run(
        self,
        first: NDArray[Any],
        second: NDArray[Any],
        result: NDArray[Any],
        bias: NDArray[Any] | None,
        packed: Packing | None,
        /,
    ) -> None:
        """The operands are in the order of the public function: (x, w), (dy, w) or (dy, x)."""
    def cycles_at(self, prices: Prices, /) -> float:
        """What the cost model would make of this very plan under other prices."""
    def pack(self, w: NDArray[Any], /) -> Packing: ...

@final
class OpenMpTeam:
    @staticmethod
    def of_library(path: str, size: int) -> OpenMpTeam | None:
        """So many threads of the runtime that a loaded library uses, if that is a known one."""

@final
class ForeignOperation:
    """An operation on memory that the caller vouches for. All three tensors have its dtype."""

    def __init__(
        self, operation: Operation, strides: Sequence[Sequence[int]], team: OpenMpTeam | None
    ) -> None:
        """The strides of x, w and y, in elements. Without a team, the pool does the work."""
    def run(self, x: int, w: int, y: int, bias: int, /) -> None:
        """Takes addresses, or 0 for no bias."""

def relabel_bfloat16(capsule: object, /) -> bool:
    """Make a DLPack export of bfloat16 one of uint16. Returns whether it was one."""

def has_chosen_threads() -> bool: ...
def get_num_threads() -> int: ...
def set_num_threads(n: int, /) -> None: ...
def set_default_num_threads(n: int, /) -> None: ...
def allowed_cpus() -> list[int]: ...
def cpus_behind_openmp_pin() -> list[int]: ...
def supported_isas() -> list[str]: ...
def has_bfloat16_products() -> bool: ...
def get_isa() -> str: ...
def set_isa(name: str, /) -> None: ...
def cache_sizes() -> tuple[int, int, int]: ...
def settings_revision() -> int:
    """A number that `set_isa` and `tune` change, since plans made before them are out of date."""

def tune(
    *,
    caches: tuple[int, int, int] | None = None,
    vectors: tuple[int, int] | None = None,
    method: str | None = None,
    prices: Prices | None = None,
) -> None:
    """For tests and for fitting prices: what the whole process plans for, until the next call.

    `caches` are the bytes of L1, L2 and L3. `vectors` are a vector's bytes and the vectors across
    a register tile; such plans cannot be run. `method` is the only one that its algorithm takes.
    """

def prices() -> list[float]:
    """The fields of the Prices that plans are made with, in their order."""

def poison_workspace(on: bool, /) -> None: ...
def fma_loop(iterations: int, threads: int, /) -> float: ...

class PlannedSweep:
    def run(self) -> bool:
        """Returns whether combining met an infinity or the root of a negative number."""

def separable(
    x: NDArray[Any],
    passes: Sequence[tuple[int, NDArray[Any] | int, int, str]],
    value: float,
    out: NDArray[Any],
    combine: str,
    corrects: bool,
    threads: int,
    /,
) -> PlannedSweep | None:
    """Plan passes that run one after another, each rounded to the dtype of `out`.

    `combine` says how the result r meets `out`, in that dtype: "assign" (r), "add" (out + r),
    "square" (r**2), "add_square" (out + r**2), and "square_root" and "add_square_root", the roots
    of those two. With `corrects`, smoothing keeps flat integers, and a box keeps a NaN or a huge
    sample to its own windows. 0 `threads` are the usual number.

    Returns None if a window does not fit the workspace.
    """

def correlate_dense(
    x: NDArray[Any],
    weights: NDArray[Any],
    places: Sequence[tuple[int, int]],
    mode: str,
    value: float,
    out: NDArray[Any],
    corrects: bool,
    threads: int,
    /,
) -> PlannedSweep | None:
    """The same for dense weights, each of whose axes has a place: an axis of x, and `before`.

    They may extend along three axes.
    """

class PlannedSelection:
    """Gives each pixel the sample of some rank in its window."""

    def __init__(
        self,
        x: NDArray[Any],
        sides: Sequence[tuple[int, int, int, str]],
        mask: NDArray[Any] | None,
        rank: int,
        constant: NDArray[Any],
        out: NDArray[Any],
        is_binary: bool,
        threads: int,
        method: str,
        /,
    ) -> None:
        """A side is an axis of x, the window's length and `before` along it, and the mode.

        `mask` has an axis for each side, and None is the whole box. Rank -1 is the greatest. Only
        the extremes of a whole box may have more than three sides. `constant` and `out` have the
        dtype of x. With `is_binary`, any byte but 0 stands for 1. Tests may name a `method`.
        """

    @property
    def method(self) -> str: ...
    def run(self) -> bool:
        """Returns whether a window may have held a NaN. The result of such a one is unspecified."""

def spread_front(
    front: NDArray[Any],
    open: NDArray[Any],
    structure: NDArray[Any],
    before: Sequence[int],
    rounds: int,
    /,
) -> None:
    """Clear each pixel of `open` whose window holds one of the front, and make those the front.

    All are bool arrays of three axes. 0 `rounds` go on until nothing changes.
    """
