"""All that the fronts in `compat` may use of the package, beyond its public names.

The modules behind it can be rearranged without touching a front. It is not for users.
"""

from ._arrays.dtypes import (
    DType,
    accumulator_dtype,
    check_supported,
    is_float,
    is_inexact,
    native,
)
from ._arrays.operands import as_array
from ._arrays.results import aligned_empty
from ._cache import plans, remember
from ._call import Call, check, execute
from ._fastconv import settings_revision
from ._packed_filter import weights_of
from ._problem.arguments import LIMIT, choice, integer, per_axis, plain, shape, show
from ._problem.formats import (
    SPATIAL_LETTERS,
    Formats,
    data_format_name,
    parse_formats,
    spatial_rank,
)
from ._problem.geometry import AxisGeometry, parse_geometries
from ._problem.options import Options
from ._problem.passes import BACKPROP_FILTER, BACKPROP_INPUT, CONV, TRANSPOSE, resolve
from ._problem.records import Pass, Problem
from ._sweep import AxisPass, PlannedSweep, correlate_dense, for_the_core, overlap, separable
from ._types import Array, Integers, Number, Padding, Pairs, Shape

__all__ = [
    "BACKPROP_FILTER",
    "BACKPROP_INPUT",
    "CONV",
    "LIMIT",
    "SPATIAL_LETTERS",
    "TRANSPOSE",
    "Array",
    "AxisGeometry",
    "AxisPass",
    "Call",
    "DType",
    "Formats",
    "Integers",
    "Number",
    "Options",
    "Padding",
    "Pairs",
    "Pass",
    "PlannedSweep",
    "Problem",
    "Shape",
    "accumulator_dtype",
    "aligned_empty",
    "as_array",
    "check",
    "check_supported",
    "choice",
    "correlate_dense",
    "data_format_name",
    "execute",
    "for_the_core",
    "integer",
    "is_float",
    "is_inexact",
    "native",
    "overlap",
    "parse_formats",
    "parse_geometries",
    "per_axis",
    "plain",
    "plans",
    "remember",
    "resolve",
    "separable",
    "settings_revision",
    "shape",
    "show",
    "spatial_rank",
    "weights_of",
]
