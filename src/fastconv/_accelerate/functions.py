"""Stand-ins that are real functions, as their originals are.

Pickle stores a function as the name under which it finds that very object. While a stand-in is in
place that is its library's public name, so the pickle loads without fastconv. One that has
outlived the switch is found in this module.
"""

import functools
import inspect
import itertools
import pkgutil
from collections.abc import Iterable
from types import FunctionType, ModuleType
from typing import Any
from weakref import WeakValueDictionary

from .library import Setting, Undo
from .stand_in import Replacement, original_of, put_in_place, switched

_retired: WeakValueDictionary[str, Any] = WeakValueDictionary()
_numbers = itertools.count()


def replace_functions(
    module: ModuleType,
    replacements: Iterable[Replacement],
    setting: Setting,
    users: Iterable[str] = (),
) -> Undo:
    """Put a function in the place of each replacement's namesake.

    The module's functions that `users` names are replaced by copies that call those.
    """
    stand_ins: dict[str, Any] = {}
    for replacement in replacements:
        name, original = replacement.drop_in.__name__, original_of(module, replacement.drop_in)
        function = switched(f"{module.__name__}.{name}", original, replacement, setting)
        functools.update_wrapper(
            function, original, (*functools.WRAPPER_ASSIGNMENTS, "__defaults__")
        )
        vars(function)["__signature__"] = inspect.signature(original)
        function.__module__ = module.__name__
        stand_ins[name] = function
    for name in users:
        user = vars(module).get(name)
        if inspect.isfunction(user):
            stand_ins[name] = _calling(stand_ins, inspect.unwrap(user, stop=_is_no_stand_in))
            stand_ins[name].__module__ = module.__name__
    restore = put_in_place(module, stand_ins)

    def undo() -> None:
        restore()
        for name, function in stand_ins.items():
            # Pickle would follow dots.
            alias = f"{module.__name__.replace('.', '/')}:{name}:{next(_numbers)}"
            function.__module__, function.__qualname__ = __name__, alias
            _retired[alias] = function

    return undo


def _is_no_stand_in(function: Any) -> bool:
    return getattr(function, "_fastconv_stand_in", None) is not function


def _calling(stand_ins: dict[str, Any], function: Any) -> Any:
    """The same code, to which some global names mean other functions."""
    names = function.__globals__ | stand_ins
    copy = FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return functools.update_wrapper(copy, function)


def __getattr__(alias: str) -> Any:
    """A stand-in that has outlived the switch, or in another process its library's function."""
    if ":" not in alias:
        raise AttributeError(alias)
    return _retired.get(alias) or pkgutil.resolve_name(alias.rpartition(":")[0].replace("/", "."))
