"""fastconv's benchmark. Run `python -m bench --help` from the repository root; see README.md."""


class UsageError(Exception):
    """A mistake in the command or its input, which is shown without a traceback."""
