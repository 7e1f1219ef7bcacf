"""Acting on an optional module once it is imported, without being the one to import it."""

import importlib
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Action = Callable[[ModuleType], None]


def when_imported(name: str, action: Action) -> None:
    """Call `action` with the module `name`, now or as soon as it has been imported."""
    # Debuggers and embedding programs empty, replace or remove __main__, so it may be anything.
    main: Any = sys.modules.get("__main__")
    spec = getattr(main, "__dict__", {}).get("__spec__")
    if getattr(spec, "name", None) == name:  # python -m name
        action(main)
    if sys.modules.get(name) is None:
        # The finder is never removed, since that could make another thread's import skip a finder.
        sys.meta_path.insert(0, _Finder(name, action))
    else:
        # Unlike sys.modules, this waits for a thread that is still importing it.
        action(importlib.import_module(name))


class _Finder:
    """Leaves the search to the finders behind it, and wraps the loader that they choose."""

    def __init__(self, name: str, action: Action) -> None:
        self._name = name
        self._action = action

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self._name:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    # Inheriting from importlib.abc.Loader would cost milliseconds of imports.
                    spec.loader = _Loader(spec, self._action)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    """Stands in for a module's own loader until the module has run."""

    def __init__(self, spec: ModuleSpec, action: Action) -> None:
        self._spec = spec
        self._loader: Any = spec.loader
        self._action = action

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        self._action(module)
