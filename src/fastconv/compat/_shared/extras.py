"""Says which extra to install when a front's library is missing."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def needs_extra(library: str) -> Iterator[None]:
    """Wrap a front's imports of `library`, whose name the front and its extra share."""
    try:
        yield
    except ModuleNotFoundError as error:
        # A library that lacks a dependency of its own is broken, and its error says how.
        if (error.name or "").partition(".")[0] != library:
            raise
        raise ModuleNotFoundError(
            f"fastconv.compat.{library} needs {library}: pip install 'fastconv[{library}]'",
            name=library,
        ) from error
