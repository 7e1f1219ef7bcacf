"""The part of fastconv that runs before a program does, so it imports only what Python has loaded.

It acts on a module once that is imported, without being the one to import it. `fastconv.pth` and
the runner call `start`, which so turns the switch on when the first library that it covers arrives.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # Importing `typing` would add milliseconds to each start.
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

    Action = Callable[[ModuleType], None]

# The modules that the switch changes, by the name that `accelerate` has for their library.
MODULES = {
    "numpy": ("numpy",),
    "scipy": ("scipy.signal", "scipy.ndimage"),
    "torch": ("torch",),
    "astropy": ("astropy.convolution",),
}
VARIABLE = "FASTCONV_ACCELERATE"
# With these, the runner passes its flags on to the program's workers.
CHECK_VARIABLE = "_FASTCONV_CHECK"
LEDGER_VARIABLE = "_FASTCONV_LEDGERS"

is_forked = False  # whether this process is a copy of one that had loaded this module
ledger_folder: str | None = None  # where a worker keeps its counts for the runner's report

_actions: dict[str, list[Action]] = {}
_loading: set[str] = set()
_request: tuple[tuple[str, ...], bool] | None = None  # a switch that is yet to be turned on


def start(reports: bool = False) -> None:
    """Arrange for the switch that the environment asks for. Only the runner `reports`."""
    global _request, ledger_folder
    ledger_folder = None if reports else os.environ.get(LEDGER_VARIABLE)
    if (libraries := _libraries(os.environ.get(VARIABLE, ""))) is None:
        return
    _request = libraries, CHECK_VARIABLE in os.environ
    # The package may be what imports NumPy, so only its own end says that it is ready.
    when_imported("fastconv", _turn_on)
    for library in libraries or MODULES:
        for name in MODULES[library]:
            when_imported(name, _import_the_package)


def is_starting_the_runner() -> bool:
    """Whether Python is importing the package only on its way to `-m fastconv.run`."""
    command, arguments = sys.orig_argv, getattr(sys, "argv", [])
    if arguments[:1] != ["-m"] or len(arguments) > len(command):
        return False
    return command[-len(arguments)].endswith("fastconv.run")


def when_imported(name: str, action: Action) -> None:
    """Call `action` with the module `name`: now if it has been imported, and whenever it is."""
    if not _actions:
        # The finder is never removed, since that could make another thread's import skip a finder.
        sys.meta_path.insert(0, _Finder())
    if action not in _actions.setdefault(name, []):
        _actions[name].append(action)
    # Debuggers and embedding programs empty, replace or remove __main__, so it may be anything.
    main: Any = sys.modules.get("__main__")
    if getattr(getattr(main, "__dict__", {}).get("__spec__"), "name", None) == name:
        action(main)  # python -m name
    if name not in _loading and sys.modules.get(name) is not None:
        __import__(name)  # This waits for a thread that is still importing it.
        action(sys.modules[name])


def _libraries(value: str) -> tuple[str, ...] | None:
    """Those that the variable names, or none for all. None if it is off."""
    names = value.lower().replace(",", " ").split()
    if names in ([], ["0"]):
        return None
    if names == ["1"]:
        return ()
    if all(name in MODULES for name in names):
        return tuple(names)
    _warn(f"ignoring {VARIABLE}={value!r}: it must be 0, 1 or a list of {', '.join(MODULES)}")
    return None


def _import_the_package(_: ModuleType) -> None:
    global _request
    try:
        if _request is not None:
            __import__("fastconv")
            # Another finder may have loaded it, past ours.
            if not getattr(sys.modules["fastconv"].__spec__, "_initializing", False):
                _turn_on(sys.modules["fastconv"])
    except Exception as error:
        _request = None
        _warn(f"the switch stays off, since fastconv cannot be imported: {error!r}")


def _turn_on(package: ModuleType) -> None:
    global _request
    if _request is None or not hasattr(package, "__all__"):  # The runner's copy is empty.
        return
    (libraries, check), _request = _request, None
    try:
        from fastconv._accelerate.switch import turn_on

        turn_on(libraries, "auto", check, required=False)
    except Exception as error:
        _warn(f"the switch stays off: {error!r}")


def _warn(message: str) -> None:
    # A real warning could be made an error, and nothing here may stop the program.
    if sys.stderr is not None:
        print(f"fastconv: {message}", file=sys.stderr)


def _note_fork() -> None:
    global is_forked, ledger_folder
    is_forked, ledger_folder = True, os.environ.get(LEDGER_VARIABLE)


class _Finder:
    """Leaves the search to the finders behind it, and wraps the loader that they choose."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _actions:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    # Inheriting from importlib.abc.Loader would cost milliseconds of imports.
                    spec.loader = _Loader(spec)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    """Stands in for a module's own loader until the module has run."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        _loading.add(self._spec.name)
        try:
            self._loader.exec_module(module)
        finally:
            _loading.discard(self._spec.name)
        for action in _actions[self._spec.name].copy():
            action(module)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)
