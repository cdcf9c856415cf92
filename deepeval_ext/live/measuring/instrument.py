"""Wrapping `__init__`, `measure` and `a_measure` of metric classes as each is first used.

These wrappers are plain functions, not wrapt's: they sit on users' classes, whose bound methods must still
deep-copy, and which cloudpickle may pickle by value. After `revert()` they stay, and pass every call on.
"""

import functools
import inspect
from collections.abc import Callable
from contextlib import ExitStack
from types import FunctionType
from typing import Any

from deepeval_ext.live.measuring import measurement
from deepeval_ext.metrics.constructor import Arguments
from deepeval_ext.metrics.copier import being_copied
from deepeval_ext.metrics.objects import is_metric, metric_bases
from deepeval_ext.metrics.record import Record
from deepeval_ext.patching import Symbol
from deepeval_ext.stock import Args, Kwargs

BASES = (
    Symbol("BaseMetric", "metrics"),
    Symbol("BaseConversationalMetric", "metrics"),
    Symbol("BaseMultimodalMetric", "metrics", until="2.9.7"),
)
METHODS = (Symbol("BaseMetric.measure", "metrics"), Symbol("BaseMetric.a_measure", "metrics"))
_MARK = "_deepeval_ext_wraps"
_watched: set[type] = set()
_under_construction: set[int] = set()


def instrument(cls: type) -> None:
    for name in ("__init__", "measure", "a_measure"):
        function = getattr(cls, name, None)
        if not isinstance(function, FunctionType) or _is_ours(function) or hasattr(function, "mock"):
            continue  # an autospecced mock is a function too, and counts its calls on itself
        owner = next(base for base in cls.__mro__ if name in vars(base))
        if not isinstance(vars(owner)[name], staticmethod):
            setattr(owner, name, _wrap(name, function))


def _is_ours(function: Any) -> bool:
    # `functools.wraps` copies the mark to any wrapper above ours, so it also says whom it belongs to.
    return getattr(function, _MARK, None) == id(function)


def _wrap(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def plain(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return _call(name, function, self, args, kwargs)

    async def awaitable(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return await _call(name, function, self, args, kwargs, is_async=True)

    is_async = name == "a_measure" or inspect.iscoroutinefunction(function)
    wrapper = functools.wraps(function)(awaitable if is_async else plain)
    setattr(wrapper, _MARK, id(wrapper))
    return wrapper


def _call(
    name: str, function: Callable[..., Any], self: Any, args: Args, kwargs: Kwargs, is_async: bool = False
) -> Any:
    __tracebackhide__ = True
    if not is_metric(self) or id(self) in _under_construction:
        return function(self, *args, **kwargs)
    handler = _initialise if name == "__init__" else measurement.a_measure if is_async else measurement.measure
    return handler(function, self, args, kwargs)


def _initialise(init: Callable[..., Any], metric: Any, args: Args, kwargs: Kwargs) -> None:
    __tracebackhide__ = True
    is_copy = vars(being_copied).pop("cls", None) is type(metric)
    arguments = None if is_copy else Arguments(type(metric), args, kwargs)
    _under_construction.add(id(metric))
    try:
        init(metric, *args, **kwargs)
    finally:
        _under_construction.discard(id(metric))
    if arguments:
        arguments.note_those_kept(metric)
        Record(metric, arguments)


def _watch_construction(base: type) -> None:
    # `__init_subclass__` would run before `@dataclass` has written an `__init__`.
    def __new__(cls: Any, /, *args: Any, **kwargs: Any) -> Any:
        create = super(base, cls).__new__  # type: ignore[arg-type]
        if (args or kwargs) and cls.__init__ is object.__init__ and cls.__new__ is __new__ and create is object.__new__:
            raise TypeError(f"{cls.__name__}() takes no arguments")
        made = create(cls) if create is object.__new__ else create(cls, *args, **kwargs)
        if is_metric(made):
            instrument(cls)
        return made

    # Deleting a `__new__` leaves the class unable to take arguments, so this one stays too.
    if base not in _watched:
        _watched.add(base)
        base.__new__ = staticmethod(__new__)  # type: ignore[method-assign]


def watch_metrics(undo: ExitStack) -> None:
    undo.callback(metric_bases.clear)
    metric_bases.extend(base.value for base in BASES if base.value)
    for base in metric_bases:
        _watch_construction(base)
