"""Looking into users' objects without running their code."""

import copy
import os
import re
import site
import sys
import sysconfig
from collections import deque
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import lru_cache, partial
from pathlib import Path, PurePath
from types import BuiltinMethodType, FunctionType, MemberDescriptorType, MethodType, SimpleNamespace
from typing import Any, TypeVar

T = TypeVar("T")

ABSENT: Any = object()
RECORD = "_deepeval_ext"
"""The attribute in which a metric carries its record."""
SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes})
CONTAINERS = (dict, list, tuple, set, deque)
_VALUES = (*SCALARS, Enum, re.Pattern, PurePath, date, time, timedelta, Decimal, frozenset)
_DEEPEST = 8

metric_bases: list[type] = []
"""DeepEval's base classes, once they are patched."""


def is_metric(value: Any) -> bool:
    return issubclass(type(value), tuple(metric_bases))


def is_value(value: Any) -> bool:
    """Immutable, and compared by content."""
    return issubclass(type(value), _VALUES)


def is_container(value: Any) -> bool:
    return issubclass(type(value), CONTAINERS)


def is_data(value: Any) -> bool:
    """Nothing but values, in containers or not."""
    return all(is_value(part) or is_container(part) for part in parts(value))


def is_users_object(value: Any) -> bool:
    kind = type(value)
    return kind is SimpleNamespace or not (is_library(kind) or issubclass(kind, (type, *CONTAINERS, *_VALUES)))


def attributes(instance: Any) -> dict[str, Any]:
    """The instance's own attributes, slots included."""
    found = dict(getattr(instance, "__dict__", ()))
    found.pop(RECORD, None)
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


def per_class(function: Callable[[type], T]) -> Callable[[type], T]:
    return lru_cache(maxsize=1024)(function)


@per_class
def _slots(cls: type) -> frozenset[str]:
    declared = (vars(base).items() for base in cls.__mro__ if "__slots__" in vars(base))
    names = (name for members in declared for name, member in members if type(member) is MemberDescriptorType)
    return frozenset(name for name in names if not name.startswith("__"))


def clone(value: Any, swap: Callable[[Any], Any] = lambda item: item, made: dict[int, Any] | None = None) -> Any:
    """Copy the containers in `value`, and nothing else.

    `swap` sees each item that is not a scalar, and may return something else to stand in its place.
    `made` maps the ID of a container to what is to be used for it, and gains an entry for each new copy.
    """
    made = {} if made is None else made
    if type(value) in SCALARS:
        return value
    if id(value) in made:
        return made[id(value)]
    if (swapped := swap(value)) is not value or not is_container(value):
        return swapped
    flat = isinstance(value, set) or _all_scalars(value.values() if isinstance(value, dict) else value)
    if isinstance(value, tuple):
        items = value if flat else [clone(item, swap, made) for item in value]
        return value if all(a is b for a, b in zip(items, value, strict=True)) else tuple.__new__(type(value), items)
    made[id(value)] = duplicate = copy.copy(value)
    if not flat and duplicate is not value:
        for key, item in list(value.items() if isinstance(value, dict) else enumerate(value)):
            if (replacement := clone(item, swap, made)) is not item:
                duplicate[key] = replacement
    return duplicate


def parts(value: Any, stop: Collection[int] = (), into_functions: bool = True) -> list[Any]:
    """`value` and what it holds, in a fixed order: if the list changes by identity, the value was changed.

    Libraries' objects are not entered, nor are those whose ID is in `stop`.
    """
    found, level, seen = [value], [value], set(stop)
    for _ in range(_DEEPEST):
        inner: list[Any] = []
        for item in level:
            if type(item) not in SCALARS and id(item) not in seen:
                seen.add(id(item))
                inner += _contents(item) if into_functions or not _is_function(item) else ()
        found += inner
        if _all_scalars(inner):
            break
        level = inner
    return found


def _contents(value: Any) -> list[Any]:
    kind = type(value)
    if issubclass(kind, dict):
        return [*dict.keys(value), *dict.values(value)]
    if is_container(value):
        return list(value)
    if kind in (MethodType, BuiltinMethodType):
        return [value.__self__]
    if kind is partial:
        return [value.func, value.args, value.keywords]
    if kind is FunctionType:
        return [] if is_library_file(value.__code__.co_filename) else closure_of(value)
    return list(attributes(value).values()) if is_metric(value) or is_users_object(value) else []


def _is_function(value: Any) -> bool:
    return type(value) in (FunctionType, MethodType, BuiltinMethodType, partial)


def closure_of(function: Any) -> list[Any]:
    values = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not assigned yet
            values.append(cell.cell_contents)
    return values


def _all_scalars(items: Collection[Any]) -> bool:
    return SCALARS.issuperset(map(type, items))


def is_library(cls: type) -> bool:
    """Whether a class is installed code rather than the user's own. A notebook's classes are the user's."""
    return is_library_module(cls.__module__)


def is_library_module(name: str) -> bool:
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    if name == "__main__" or not isinstance(file, str):
        return name.partition(".")[0] in sys.stdlib_module_names
    return is_library_file(file)


@lru_cache(maxsize=8192)
def is_library_file(file: str) -> bool:
    return file.startswith(("<frozen ", *library_folders())) or "site-packages" in Path(file).parts


@lru_cache(maxsize=1)
def library_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), sysconfig.get_path("platstdlib"), *site.getsitepackages()]
    folders.append(str(Path(__file__).parents[1]))  # this package, even when it is installed editable
    return tuple(os.path.join(folder, "") for folder in folders)
