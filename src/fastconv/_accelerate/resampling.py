"""When the switch tries `upfirdn`, and what it promises for it."""

from typing import Any

import numpy as np

from .._problem.types import Array
from ..compat._shared.drop_in import DROP_IN, front_of
from ..compat.scipy.signal import upfirdn
from ..compat.scipy.signal._extensions import CORE_MODES
from .promises import plain_sums
from .stand_in import NOT_PLAIN, PLAIN_ARRAYS, TOO_SMALL, Arguments, Keywords, Replacement

# The front weighs the work exactly. This glance spares small calls the time for that.
_LEAST_PRODUCTS = 150_000


def _objection(args: Arguments, kwargs: Keywords) -> str | None:
    taps: Any = args[0] if args else kwargs.get("h")
    data: Any = args[1] if len(args) > 1 else kwargs.get("x")
    down = args[3] if len(args) > 3 else kwargs.get("down", 1)
    if type(data) not in PLAIN_ARRAYS or type(taps) not in (*PLAIN_ARRAYS, list, tuple):
        return NOT_PLAIN
    products = data.size * (len(taps) if isinstance(taps, (list, tuple)) else taps.size)
    return TOO_SMALL if type(down) is int and products < _LEAST_PRODUCTS * down else None


def _promise(ours: Array, theirs: Array, given: dict[str, Any]) -> str | None:
    taps, data = (
        np.nan_to_num(np.abs(np.asarray(given[name], np.complex128)), posinf=0) for name in "hx"
    )
    sizes = {"h": taps, "x": data, "cval": abs(given["cval"])}
    terms = taps.size // int(given["up"]) + 3
    if given["mode"].lower() not in CORE_MODES:  # These may rise by twice the peak with each step.
        sizes |= {"mode": "constant", "cval": 2 * terms * data.max()}
    return plain_sums(ours, theirs, front_of(upfirdn)(DROP_IN, **given | sizes)(), terms)


UPFIRDN = Replacement(upfirdn, _objection, _promise)
