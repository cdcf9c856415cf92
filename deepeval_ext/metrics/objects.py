"""Looking into users' objects without running their code, and in a time that does not grow with their size."""

import re
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import PurePath
from types import BuiltinMethodType, FunctionType, MemberDescriptorType, MethodType, SimpleNamespace
from typing import Any, TypeVar

from deepeval_ext.metrics.libraries import is_library, is_library_file

T = TypeVar("T")

ABSENT: Any = object()
SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes})
MOST_PARTS = 400
"""How much of one value is looked at."""
FUNCTIONS = frozenset({FunctionType, MethodType, BuiltinMethodType, partial})
_CONTAINERS = (dict, list, tuple, set, deque)
_COPYABLE = frozenset({dict, list, set, deque, OrderedDict, defaultdict})
_VALUES = (*SCALARS, Enum, re.Pattern, PurePath, date, time, timedelta, Decimal, frozenset)

metric_bases: list[type] = []
"""DeepEval's base classes, once they are patched."""


def per_class(function: Callable[[type], T]) -> Callable[[type], T]:
    return lru_cache(maxsize=1024)(function)


def is_metric(value: Any) -> bool:
    return issubclass(type(value), tuple(metric_bases))


def is_value(value: Any) -> bool:
    """Immutable, and compared by content."""
    return issubclass(type(value), _VALUES)


def is_container(value: Any) -> bool:
    return issubclass(type(value), _CONTAINERS)


def is_copyable(value: Any) -> bool:
    """A container that can be copied without running a subclass's code."""
    return type(value) in _COPYABLE


def is_users_object(value: Any) -> bool:
    return _is_users_class(type(value))


@per_class
def _is_users_class(kind: type) -> bool:
    return kind is SimpleNamespace or not (is_library(kind) or issubclass(kind, (type, *_CONTAINERS, *_VALUES)))


def attributes(instance: Any) -> dict[str, Any]:
    """The instance's own attributes, slots included."""
    try:
        found = dict(object.__getattribute__(instance, "__dict__"))
    except AttributeError:
        found = {}
    for name in _slots(type(instance)):
        with suppress(AttributeError):
            found[name] = object.__getattribute__(instance, name)
    return found


def put(instance: Any, name: str, value: Any) -> None:
    """Store an attribute as it is, past any property or `__setattr__`."""
    if name in _slots(type(instance)):
        object.__setattr__(instance, name, value)
    else:
        vars(instance)[name] = value


@per_class
def _slots(cls: type) -> frozenset[str]:
    declared = (vars(base).items() for base in cls.__mro__ if "__slots__" in vars(base))
    names = (name for members in declared for name, member in members if type(member) is MemberDescriptorType)
    return frozenset(name for name in names if not name.startswith("__"))


def clone(value: Any, swap: Callable[[Any], Any] = lambda item: item, made: dict[int, Any] | None = None) -> Any:
    """Copy the standard containers in `value`, and nothing else.

    `swap` sees each item that is not a scalar, and may return something else to stand in its place.
    `made` maps the ID of a container to what is to be used for it, and gains an entry for each new copy.
    """
    made, kind = {} if made is None else made, type(value)
    if kind in SCALARS:
        return value
    if id(value) in made:
        return made[id(value)]
    if (swapped := swap(value)) is not value:
        return swapped
    if issubclass(kind, tuple):
        items = [clone(item, swap, made) for item in value]
        return value if all(a is b for a, b in zip(items, value, strict=True)) else tuple.__new__(kind, items)
    if not is_copyable(value):
        return value
    made[id(value)] = duplicate = value.copy()
    if kind is not set and not SCALARS.issuperset(map(type, value.values() if isinstance(value, dict) else value)):
        for key, item in list(value.items() if isinstance(value, dict) else enumerate(value)):
            duplicate[key] = clone(item, swap, made)
    return duplicate


def is_small(value: Any) -> bool:
    return type(value) in SCALARS or len(parts(value, into=is_container)) < MOST_PARTS


def parts(value: Any, stop: Collection[int] = (), into: Callable[[Any], bool] = lambda item: True) -> list[Any]:
    """`value` and the first of what it holds, in a fixed order: if the list changes by identity, the value changed.

    Only what `into` allows is entered, and never a library's object or one whose ID is in `stop`.
    """
    found, level, seen = [value], [value], set(stop)
    while len(found) < MOST_PARTS and not SCALARS.issuperset(map(type, level)):
        holders = {id(item): item for item in level if type(item) not in SCALARS and id(item) not in seen}
        seen.update(holders)
        inside = chain.from_iterable(map(_contents, filter(into, holders.values())))
        try:
            level = list(islice(inside, MOST_PARTS - len(found)))
        except RuntimeError:  # another thread is adding to a dict
            break
        found += level
    return found


def _contents(value: Any) -> Iterable[Any]:
    kind = type(value)
    if issubclass(kind, dict):
        return chain.from_iterable(dict.items(value))
    for base in _CONTAINERS:
        if issubclass(kind, base):
            return base.__iter__(value)
    if kind in (MethodType, BuiltinMethodType):
        return [value.__self__]
    if kind is partial:
        return [value.func, value.args, value.keywords]
    if kind is FunctionType:
        return () if is_library_file(value.__code__.co_filename) else closure_of(value)
    return attributes(value).values() if _is_users_class(kind) or is_metric(value) else ()


def closure_of(function: Any) -> list[Any]:
    values = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not assigned yet
            values.append(cell.cell_contents)
    return values
