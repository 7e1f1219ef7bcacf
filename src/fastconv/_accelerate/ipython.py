"""`%load_ext fastconv` and `%unload_ext fastconv`."""

from .switch import Switch, accelerate

_switches: dict[object, Switch] = {}  # by shell


def load_ipython_extension(shell: object) -> None:
    if shell not in _switches:
        _switches[shell] = accelerate()


def unload_ipython_extension(shell: object) -> None:
    if switch := _switches.pop(shell, None):
        switch.undo()
