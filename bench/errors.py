"""The harness's own exceptions."""


class UsageError(Exception):
    """A mistake in the command or its input; shown without a traceback."""


class UnsupportedError(Exception):
    """A library has no correct way to run this case."""
