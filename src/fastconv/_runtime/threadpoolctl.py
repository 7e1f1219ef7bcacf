"""Lets threadpoolctl see and limit the pool."""

import operator
from types import ModuleType

from _fastconv_hook import when_imported

from .. import _fastconv
from .._version import __version__


def _register(threadpoolctl: ModuleType) -> None:
    if not hasattr(threadpoolctl, "register"):  # Before 3.2.
        return

    class Controller(threadpoolctl.LibController):  # type: ignore[misc, name-defined]
        user_api = internal_api = "fastconv"
        filename_prefixes = ("_fastconv.",)
        check_symbols = ("fastconv_get_num_threads", "fastconv_set_num_threads")

        def get_num_threads(self) -> int:
            return int(self.dynlib.fastconv_get_num_threads())

        def set_num_threads(self, num_threads: int) -> None:
            # ctypes refuses NumPy's integers and wraps large ones.
            count = min(operator.index(num_threads), _fastconv.MAX_THREADS)
            self.dynlib.fastconv_set_num_threads(count)

        def get_version(self) -> str:
            return __version__

    threadpoolctl.register(Controller)


# The package does not import threadpoolctl itself, since that takes time and sets
# KMP_DUPLICATE_LIB_OK for the whole process.
when_imported("threadpoolctl", _register)
