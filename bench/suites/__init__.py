"""Each module is a suite: one command, listed in `bench.__main__`.

A suite has `add_arguments(parser)` and `plan(options)`, which returns the trials to measure and
the comparisons to draw from them. Its docstring is the command's help. It may change the default
of a timing option with `parser.set_defaults`, and must set one for `dtype` if it has no `--dtype`.
"""
