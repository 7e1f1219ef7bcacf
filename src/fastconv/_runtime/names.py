"""Where public names say that they live."""

from typing import Any


def publish(namespace: dict[str, Any]) -> None:
    """Make all that a package offers name the package, so that no pickle holds a private path."""
    for name in namespace["__all__"]:
        if callable(value := namespace.get(name)):
            value.__module__ = namespace["__name__"]
