"""What a wrapper is given: one call of the function that it wraps."""

import inspect
from collections.abc import Callable, Iterable
from types import MethodType
from typing import Any, NamedTuple


class Place(NamedTuple):
    """Where a function takes one of its parameters."""

    position: int | None
    default: Any


def places_in(function: Callable[..., Any], names: Iterable[str]) -> dict[str, Place]:
    """The places of those of the named parameters that the function has."""
    if not (wanted := set(names)):
        return {}
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    return {
        each.name: Place(
            None if each.kind is each.KEYWORD_ONLY else position, None if each.default is each.empty else each.default
        )
        for position, each in enumerate(parameters)
        if each.name in wanted
    }


class Call:
    """`call["name"]` reads an argument however it was passed, and `call.proceed()` makes the call.

    Only the parameters that the wrapper has declared can be read or replaced. All others are passed on as they came.
    """

    __slots__ = ("_places", "args", "function", "instance", "kwargs")

    def __init__(
        self, function: Any, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any], places: dict[str, Place]
    ) -> None:
        self.function = function
        self.instance = instance
        self.args = args
        self.kwargs = kwargs
        self._places = places

    def __getitem__(self, name: str) -> Any:
        position, default = self._places[name]
        if position is not None and position < len(self.args):
            return self.args[position]
        return self.kwargs.get(name, default)

    def was_passed(self, name: str) -> bool:
        return self[name] is not self._places[name].default

    def proceed(self, **replacements: Any) -> Any:
        __tracebackhide__ = True
        args, kwargs = list(self.args), dict(self.kwargs)
        for name, value in replacements.items():
            position = self._places[name].position
            if position is not None and position < len(args):
                args[position] = value
            else:
                kwargs[name] = value
        return self.function(*args, **kwargs)

    def proceed_with_self(self, instance: Any, **replacements: Any) -> Any:
        """Call a method with another `self`, such as an `OverridingProxy` of its own."""
        __tracebackhide__ = True
        method = MethodType(self.function.__func__, instance)
        return Call(method, instance, self.args, self.kwargs, self._places).proceed(**replacements)


def do_nothing(_call: Call) -> None:
    """The wrapper for a function that is not to run."""
