"""Changing what DeepEval finds under a name, where it has no function to wrap."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import wrapt

_ABSENT = object()


def replace_attribute(undo: ExitStack, owner: Any, name: str, value: Any) -> None:
    """Set an attribute until `undo` closes."""
    previous = vars(owner).get(name, _ABSENT)
    setattr(owner, name, value)
    if previous is _ABSENT:
        undo.callback(delattr, owner, name)
    else:
        undo.callback(setattr, owner, name, previous)


def redirect_attribute(undo: ExitStack, cls: type, name: str, state_of: Callable[[Any], dict[str, Any]]) -> None:
    """Until `undo` closes, each instance has this attribute in the dict that `state_of` gives for it at the time."""

    def write(instance: Any, value: Any) -> None:
        state_of(instance)[name] = value

    replace_attribute(undo, cls, name, property(lambda instance: state_of(instance)[name], write))


class OverridingProxy(wrapt.ObjectProxy):  # type: ignore[type-arg]
    """An object as it is, but for the attributes that are given."""

    def __init__(self, wrapped: Any, /, **attributes: Any) -> None:
        self._self_attributes = attributes
        super().__init__(wrapped)

    def __getattribute__(self, name: str) -> Any:
        if not name.startswith("_self_") and name in self._self_attributes:
            return self._self_attributes[name]
        return super().__getattribute__(name)
