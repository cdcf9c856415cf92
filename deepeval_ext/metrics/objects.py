"""Looking into users' objects without running their code, in a time that does not grow with their size."""

import copy
import gc
import re
import sys
import weakref
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from datetime import date
from enum import Enum
from functools import lru_cache, partial
from itertools import islice
from pathlib import PurePath
from types import BuiltinMethodType, CellType, FunctionType, MemberDescriptorType, MethodType, SimpleNamespace
from typing import Any, TypeVar

from deepeval_ext.stock import is_deepevals

T = TypeVar("T")

ABSENT: Any = object()
SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes})
CONTAINERS = frozenset({dict, list, tuple, set, deque, OrderedDict, defaultdict})
FUNCTIONS = frozenset({FunctionType, MethodType, BuiltinMethodType, partial, CellType})
_MOST_PARTS, _FIRST_ITEMS = 400, 5
_MORE = "<more>"

metric_bases: list[type] = []
"""DeepEval's base classes, once they are patched."""


def per_class(function: Callable[[type], T]) -> Callable[[type], T]:
    return lru_cache(maxsize=1024)(function)


def is_metric(value: Any) -> bool:
    return issubclass(type(value), tuple(metric_bases))


@per_class
def built_in_base_name(cls: type) -> str:
    """The name of DeepEval's metric that this class is or extends, or ""."""
    own = (base for base in cls.__mro__ if is_deepevals(base) and base not in metric_bases)
    return next((base.__name__ for base in own if {"measure", "classify"} & vars(base).keys()), "")


def is_immutable(value: Any) -> bool:
    return type(value) in SCALARS or issubclass(type(value), (Enum, re.Pattern, PurePath, date))


def is_small_container(value: Any) -> bool:
    return type(value) in CONTAINERS and all(part is not _MORE for part in parts(value))


def is_data(value: Any) -> bool:
    return all(type(part) in CONTAINERS or is_immutable(part) for part in parts(value))


@per_class
def is_users_class(cls: type) -> bool:
    """Whether its instances are the user's own objects, and not those of an installed library."""
    file = getattr(sys.modules.get(cls.__module__), "__file__", None) or ""
    package = str(cls.__module__).partition(".")[0]
    is_installed = package in (*sys.stdlib_module_names, "deepeval_ext") or re.search("(site|dist)-packages", file)
    return cls is SimpleNamespace or not (is_installed or issubclass(cls, type | Enum))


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
    members = (item for base in cls.__mro__ if "__slots__" in vars(base) for item in vars(base).items())
    return frozenset(name for name, member in members if type(member) is MemberDescriptorType and name[:2] != "__")


def parts(value: Any, stop: Collection[int] = (), into_functions: bool = False) -> list[Any]:
    """`value`, what it holds, and the length of each container. `_MORE` stands for most of a large value.

    A library's object is not entered, nor one whose ID is in `stop`.
    """
    found, seen = [value], set(stop)
    for part in found:
        if type(part) not in SCALARS and (key := id(part)) not in seen:
            if len(found) > _MOST_PARTS:
                return [*found, _MORE]
            seen.add(key)
            found += _contents(part, into_functions)
    return found


def _contents(value: Any, into_functions: bool) -> Iterable[Any]:
    kind = type(value)
    if kind is dict and len(value) < _MOST_PARTS:  # the usual case, made quick
        return (len(value), *value.values(), *value)
    if base := _container_base(kind):  # whose methods are used, as a subclass's could do anything
        size, items = base.__len__(value), dict.values(value) if base is dict else base.__iter__(value)
        if size >= _MOST_PARTS:
            return (size, *islice(items, _FIRST_ITEMS), _MORE)
        return (size, *items, *dict.keys(value)) if base is dict else (size, *items)
    if kind in FUNCTIONS and into_functions:
        return value.__closure__ or () if kind is FunctionType else gc.get_referents(value)
    return attributes(value).values() if is_users_class(kind) or is_metric(value) else ()


@per_class
def _container_base(cls: type) -> Any:
    return next((base for base in (dict, list, tuple, set, deque) if issubclass(cls, base)), None)


def identity(value: Any) -> tuple[Any, ...]:
    """Equal for the very same object, which it does not keep alive. An ID alone may pass to a new object."""
    if type(value) in SCALARS or is_immutable(value):
        return id(value), value
    return id(value), weakref.ref(value) if type(value).__weakrefoffset__ else None


def fingerprint(value: Any, stop: Collection[int] = ()) -> list[Any]:
    """Equal until `value` is changed in place. It keeps no object alive."""
    return [p if type(p) in SCALARS else identity(p) for p in parts(value, stop) if type(p) not in CONTAINERS]


def clone(value: Any, made: dict[int, Any] | None = None) -> Any:
    """A copy of the standard containers in `value`, around the same objects."""
    made = {} if made is None else made
    if type(value) not in CONTAINERS or id(value) in made:
        return made.get(id(value), value)
    return rebuild(value, partial(clone, made=made), made)


def rebuild(value: Any, change: Callable[[Any], Any], made: dict[int, Any]) -> Any:
    """A shallow copy with `change` applied to all that it holds. It is put in `made` first, for the sake of cycles."""
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(change, value))
    made[id(value)] = new = copy.copy(value)
    if isinstance(value, dict | list | deque):
        for key, item in list(value.items() if isinstance(value, dict) else enumerate(value)):
            if type(item) not in SCALARS:
                new[key] = change(item)
    else:
        for name, item in attributes(value).items():
            put(new, name, change(item))
    return new
