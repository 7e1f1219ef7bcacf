"""Keeps one library installed for as long as some switch asks for it."""

import importlib
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import NamedTuple, TypeAlias

from _fastconv_hook import MODULES, when_imported

from ..compat._shared.drop_in import warn

Undo: TypeAlias = Callable[[], None]


class Unsupported(RuntimeError):
    """A library cannot be switched. The message says why, and what would help."""

    is_hopeless = True  # Whoever names this library in `accelerate` gets the error.


class Changed(Unsupported):
    """A module is not as the drop-ins know it. Its library's other modules may still be."""

    is_hopeless = False


@dataclass(slots=True)
class Setting:
    """What a library's functions are to do now."""

    algorithm: str | None = None  # that of the latest switch still on, or None if all are off
    checks: bool = False  # whether any switch that is on asks for that


class Request(NamedTuple):
    """What one switch asks for."""

    algorithm: str
    checks: bool


class Library:
    """The switches that are on for one library, and what has been installed for them."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._setting = Setting()
        self._requests: dict[object, Request] = {}  # by switch, oldest first
        self._awaited: set[str] = set()
        self._imported: dict[str, ModuleType] = {}
        self._undos: dict[str, Undo] = {}
        self._said: set[str] = set()
        self._renew_lock()
        if hasattr(os, "register_at_fork"):
            # The thread that held the lock does not exist in the child.
            os.register_at_fork(after_in_child=self._renew_lock)

    def add(self, switch: object, request: Request, required: bool) -> None:
        """Turn a switch on. If the library refuses, raise if it is `required` and else warn."""
        # This may wait for a thread that is importing the module, so it must not hold the lock.
        for name in MODULES[self._name]:
            if name not in self._awaited:
                when_imported(name, self._on_import)
                self._awaited.add(name)
        with self._lock:
            self._requests[switch] = request
            self._update_setting()
            self._install_missing(required)

    def remove(self, switch: object) -> None:
        """Turn a switch off, wherever it stands among the others."""
        with self._lock:
            self._requests.pop(switch, None)
            self._update_setting()
            while self._undos and not self._requests:
                self._undos.popitem()[1]()

    def _update_setting(self) -> None:
        requests = list(self._requests.values())
        self._setting.checks = any(request.checks for request in requests)
        self._setting.algorithm = requests[-1].algorithm if requests else None

    def _on_import(self, module: ModuleType) -> None:
        with self._lock:
            self._imported[module.__name__] = module
            if undo := self._undos.pop(module.__name__, None):  # It has been imported anew.
                undo()
            if self._requests:
                self._install_missing(required=False)

    def _install_missing(self, required: bool) -> None:
        for name, module in list(self._imported.items()):
            if name in self._undos:
                continue
            file = importlib.import_module(f"{__package__}.libraries.{self._name}")
            try:
                self._undos[name] = file.install(module, self._setting)
            except Unsupported as refusal:
                if required and refusal.is_hopeless:
                    raise
                message = f"fastconv leaves {name} as it is: {refusal}"
                if message not in self._said:
                    self._said.add(message)
                    warn(message, RuntimeWarning)

    def _renew_lock(self) -> None:
        self._lock = threading.RLock()
