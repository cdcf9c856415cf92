"""A digest of everything in a value that can change what it does: data, objects, classes and code.

The user's code is read from its bytecode, so a notebook needs no source file. Installed code is known by its name and
by what is installed. Anything that cannot be read makes the whole fingerprint None, which the cache takes as a miss.
"""

import copyreg
import hashlib
import io
import logging
import os
import pickle
import sys
from collections.abc import Callable, Iterable
from enum import Enum
from functools import cached_property
from types import BuiltinFunctionType, CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any, NamedTuple

from pydantic import BaseModel

from deepeval_ext.cache import code
from deepeval_ext.metrics.libraries import is_library, is_library_file
from deepeval_ext.metrics.objects import SCALARS, attributes, closure_of, is_small, is_value

log = logging.getLogger(__name__)


class Limits(NamedTuple):
    objects: int
    bytes: int


LARGE = Limits(200_000, 256 * 2**20)
SMALL = Limits(2_000, 2**18)
_BULK = 64

View = Callable[[Any], dict[str, Any] | None]

# Machinery that holds no configuration, by top-level package.
_INERT = {"_thread", "threading", "asyncio", "_asyncio", "concurrent", "_contextvars", "logging", "_abc", "ssl", "rich"}
_TRANSPORTS = {"httpx", "openai", "anthropic", "google", "aiohttp", "requests", "botocore", "aiobotocore", "ollama"}
_CONNECTIONS = ("Client", "Session", "Credentials", "APIResource")
_BOOKKEEPING = {"__dict__", "__weakref__", "__module__", "__firstlineno__", "__slotnames__", "_abc_impl"}


class _TooLarge(Exception):
    pass


def fingerprint(
    value: Any, view: View = lambda value: None, limits: Limits = LARGE, *, with_versions: bool = True
) -> str | None:
    """`view` may give, for an object, the data that stands for its state."""
    digest = _Digest(view, limits, code.installed if with_versions else str)
    try:
        digest.add(value)
    except Exception as error:  # an open file, a running generator, an extension's object, or simply too much
        log.debug("A %s has no fingerprint: %r", type(value).__name__, error)
        return None
    return digest.hash.hexdigest()[:40]


class _Digest:
    def __init__(self, view: View, limits: Limits, installed: Callable[[str], str]) -> None:
        self._installed = installed
        self._limits = limits
        self.hash = hashlib.sha256()
        self._view = view
        self._seen: dict[int, tuple[int, Any]] = {}
        self._bytes = 0

    def add(self, value: Any) -> None:
        kind = type(value)
        if kind is str:
            self._write("str")
            self._write(value)
        elif kind is bytes:
            self._count(len(value))
            self._write(f"bytes {hashlib.sha256(value).hexdigest()}")
        elif kind in SCALARS:
            self._write(repr(value))
        elif kind is tuple:  # not remembered: whether equal tuples are one object is up to the compiler
            self._items("tuple", value)
        elif id(value) in self._seen:
            self._write(f"seen {self._seen[id(value)][0]}")
        else:
            if len(self._seen) > self._limits.objects:
                raise _TooLarge
            self._seen[id(value)] = len(self._seen), value  # held, so that its ID is not used again
            self._object(value, kind)

    def _count(self, size: int) -> None:
        self._bytes += size
        if self._bytes > self._limits.bytes:
            raise _TooLarge

    def _write(self, text: str) -> None:
        self._count(len(text))
        self.hash.update(f"{len(text)}:{text}".encode("utf-8", "surrogatepass"))

    def _items(self, tag: str, items: Iterable[Any]) -> None:
        items = list(items)
        self._write(f"{tag} {len(items)}")
        if len(items) >= _BULK and SCALARS.issuperset(map(type, items)):
            self._write(repr(items))
        else:
            for item in items:
                self.add(item)

    def _object(self, value: Any, kind: type) -> None:
        is_bulk = kind in (list, dict) and len(value) >= _BULK
        if is_bulk and self._limits is SMALL and not is_small(value):
            raise _TooLarge
        if is_bulk and (data := _as_plain_data(value)):
            self._write(f"data {hashlib.sha256(data).hexdigest()}")
        elif code.is_mock(value):
            raise TypeError("a mock's answer must never be served to a real run")
        elif kind is list:
            self._items("list", value)
        elif kind in (dict, MappingProxyType):
            self._items("dict", (part for pair in value.items() for part in pair))
        elif kind in (set, frozenset):
            self._items(kind.__name__, sorted(value, key=self._rank))
        elif issubclass(kind, type):
            self._class(value)
        elif kind is FunctionType:
            self._function(value)
        elif kind is CodeType:
            self._items("code", code.essentials(value))
        elif issubclass(kind, ModuleType):
            self._items("module", [value.__name__, code.members(value, self._installed)])
        elif kind in (MethodType, BuiltinFunctionType):
            self._items("method", [getattr(value, "__func__", value.__qualname__), value.__self__])
        elif kind in (staticmethod, classmethod, cached_property, property):
            self._items(kind.__name__, [getattr(value, n, None) for n in ("__func__", "func", "fget", "fset")])
        else:
            self._instance(value, kind)

    def _rank(self, item: Any) -> str:
        """A set's own order changes from one process to the next."""
        if type(item) in SCALARS:
            return repr(item)
        inner = _Digest(self._view, self._limits, self._installed)
        inner._seen = dict(self._seen)
        inner.add(item)
        return inner.hash.hexdigest()

    def _class(self, cls: type) -> None:
        self._write(f"class {cls.__qualname__}")
        if is_library(cls) and "<locals>" not in cls.__qualname__ and code.is_importable(cls):
            self._items("library", [cls.__module__, self._installed(cls.__module__), code.overrides(cls)])
            return
        members = {name: member for name, member in vars(cls).items() if name not in _BOOKKEEPING}
        if issubclass(cls, Enum):
            self._items("members", [(name, member.value) for name, member in cls.__members__.items()])
        if issubclass(cls, BaseModel):  # descriptions and constraints reach the judge in the schema
            self._items("fields", [(name, f.annotation, f.default, f.default_factory) for name, f in _fields(cls)])
            self._items("schema", [(f.description, f.alias, f.metadata, f.examples) for _, f in _fields(cls)])
        self._items("bases", cls.__bases__)
        self._items("members", [(n, m) for n, m in members.items() if not code.is_generated(cls, n, m)])

    def _function(self, function: FunctionType) -> None:
        closure = closure_of(function)
        if not is_library_file(function.__code__.co_filename):
            defaults = [function.__defaults__, function.__kwdefaults__]
            self._items("function", [function.__code__, *defaults, *closure, dict(vars(function))])
            self._items("refers to", code.references(function))
        elif hasattr(function, "__wrapped__"):  # a library's decorator: what it wraps, and the settings it was given
            overloads = getattr(function, "registry", None)
            self._items("decorated", [function.__wrapped__, overloads, *filter(is_value, closure)])
        else:
            module = function.__globals__.get("__name__", "")
            self._items("library function", [module, function.__qualname__, self._installed(module), *closure])

    def _instance(self, value: Any, kind: type) -> None:
        package = kind.__module__.partition(".")[0]
        if package in _INERT or value is os.environ or value is sys.stdout or value is sys.stderr:
            self._write(f"inert {kind.__qualname__}")
        elif package in _TRANSPORTS and any(base.__name__.endswith(_CONNECTIONS) for base in kind.__mro__):
            self._items("connection", [kind.__qualname__, str(getattr(value, "base_url", ""))])
        elif package in ("functools", "_wrappers", "wrapt") and hasattr(value, "__wrapped__"):
            self._items("decorated", [value.__wrapped__])
        elif (state := self._view(value)) is not None:
            self._items("object", [kind, state])
        elif issubclass(kind, Enum):
            self._items("enum", [kind, value.name, value.value])
        elif issubclass(kind, BaseModel):
            own = {name: item for name, item in vars(value).items() if name in kind.model_fields}
            self._items("model", [kind, own, value.__pydantic_extra__, value.__pydantic_private__])
        elif _is_pure_python(kind) and package != "typing" and not (is_library(kind) and _says_how_to_pickle(kind)):
            derived = {n for base in kind.__mro__ for n, m in vars(base).items() if isinstance(m, cached_property)}
            self._items("object", [kind, {n: item for n, item in attributes(value).items() if n not in derived}])
        elif _has_users_pickling(kind):
            raise TypeError(f"only its own code can say what a {kind.__name__} holds")
        else:
            self._count(getattr(value, "nbytes", 0) // 2 if package == "numpy" else 0)  # before it is copied
            # The pickle protocol is how a date, a pattern, an array or a dict subclass says what it holds.
            reducer = copyreg.dispatch_table.get(kind)
            parts = reducer(value) if reducer else value.__reduce_ex__(4)
            parts = [parts] if isinstance(parts, str) else [*parts[:3], *(list(items or ()) for items in parts[3:5])]
            self._items("reduced", [kind, *parts, None if is_library(kind) else attributes(value)])


class _PlainDataPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        raise TypeError("not plain data")


def _as_plain_data(value: Any) -> bytes | None:
    """A dataset of lists, dicts and scalars, read at C speed. None for anything else."""
    output = io.BytesIO()
    # Protocol 3 is the last that has no form of its own for a set, which is unordered.
    pickler = _PlainDataPickler(output, protocol=3)
    pickler.fast = True  # no memo, which would make the bytes depend on which strings are one object
    try:
        pickler.dump(value)
    except (TypeError, ValueError, RecursionError):
        return None
    return output.getvalue()


def _fields(cls: type[BaseModel]) -> Iterable[tuple[str, Any]]:
    return cls.model_fields.items()


def _is_pure_python(kind: type) -> bool:
    """Whether all that an instance holds is in its attributes."""
    is_heap_type, is_immutable_type = 1 << 9, 1 << 8
    return (
        all(
            base.__flags__ & is_heap_type and not base.__flags__ & is_immutable_type and not _has_c_constructor(base)
            for base in kind.__mro__[:-1]
        )
        and kind is not object
    )


def _has_c_constructor(base: type) -> bool:
    return type(vars(base).get("__new__")) is BuiltinFunctionType or base.__module__.startswith("pybind11")


def _has_users_pickling(kind: type) -> bool:
    hooks = {"__reduce__", "__reduce_ex__", "__getstate__", "__getnewargs_ex__", "__iter__", "__getattr__", "items"}
    return any(hooks & vars(base).keys() for base in kind.__mro__ if not is_library(base))


def _says_how_to_pickle(kind: type) -> bool:
    return any({"__reduce__", "__reduce_ex__", "__getstate__"} & vars(base).keys() for base in kind.__mro__[:-1])
