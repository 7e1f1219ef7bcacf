"""Each module is one command, listed in `bench.__main__`.

A suite has `add_arguments(parser)` and `plan(options)`, which returns the trials to measure and
the comparisons to draw from them. Its docstring is the command's help.
"""
