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
    real_dtype,
)
from ._arrays.operands import as_array
from ._arrays.results import aligned_empty
from ._engine.cache import plans, remember
from ._engine.call import Call, check, execute
from ._engine.description import Dtypes, Sizes, Wishes, border_extras, dtypes_of, plan_operation
from ._engine.sweep import AxisPass, for_the_core, overlap
from ._fastconv import (
    Operation,
    PlannedSelection,
    PlannedSweep,
    correlate_dense,
    get_num_threads,
    separable,
    settings_revision,
    spread_front,
)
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
from ._problem.types import Array, Integers, Number, Padding, Pairs, Shape
from ._runtime.names import publish
