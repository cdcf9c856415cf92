"""Wrapping `__init__`, `measure` and `a_measure` of metric classes, as each class is first used.

These wrappers are plain functions, not wrapt's: they sit on users' classes, whose bound methods must still
deep-copy, and which cloudpickle may pickle by value.
"""

import functools
import inspect
import threading
from collections.abc import Callable
from types import FunctionType
from typing import Any
from weakref import WeakKeyDictionary

from deepeval_ext.measuring import measurement
from deepeval_ext.measuring.constructor import Call
from deepeval_ext.measuring.copier import class_being_copied
from deepeval_ext.measuring.objects import is_metric
from deepeval_ext.measuring.record import Record

_MARK = "_deepeval_ext_wraps"
_lock = threading.RLock()
_wrapped: WeakKeyDictionary[type, set[str]] = WeakKeyDictionary()
_under_construction: set[int] = set()


def instrument(cls: type) -> None:
    for name in ("__init__", "measure", "a_measure"):
        function = getattr(cls, name, None)
        if not isinstance(function, FunctionType) or _is_ours(function) or hasattr(function, "mock"):
            continue  # an autospecced mock is a function too, and counts its calls on itself
        with _lock:
            owner = next(base for base in cls.__mro__ if name in vars(base))
            member = vars(owner)[name]
            if not isinstance(member, staticmethod) and not _is_ours(member):  # another thread may have been first
                setattr(owner, name, _wrap(name, function, member))
                _wrapped.setdefault(owner, set()).add(name)


def remove_all() -> None:
    """A wrapper that someone has since covered stays, and does nothing while no class counts as a metric."""
    with _lock:
        for owner, names in list(_wrapped.items()):
            for name in names:
                if _is_ours(function := vars(owner).get(name)):
                    setattr(owner, name, getattr(function, _MARK)[0])
        _wrapped.clear()


def _is_ours(function: Any) -> bool:
    # `functools.wraps` copies the mark to any wrapper above ours, so it also says whom it belongs to.
    return getattr(function, _MARK, (None, None))[1] == id(function)


def _wrap(name: str, function: Callable[..., Any], member: Any) -> Callable[..., Any]:
    def plain(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return _call(name, function, self, args, kwargs)

    async def awaitable(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return await _call("a_measure", function, self, args, kwargs)

    is_async = name == "a_measure" or inspect.iscoroutinefunction(function)
    wrapper = functools.wraps(function)(awaitable if is_async else plain)
    setattr(wrapper, _MARK, (member, id(wrapper)))
    return wrapper


def _call(name: str, function: Callable[..., Any], self: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    __tracebackhide__ = True
    if not is_metric(self) or id(self) in _under_construction:
        return function(self, *args, **kwargs)
    handler = {"__init__": _construct, "measure": measurement.measure, "a_measure": measurement.a_measure}[name]
    return handler(function, self, args, kwargs)


def _construct(function: Callable[..., Any], metric: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    __tracebackhide__ = True
    _under_construction.add(id(metric))
    try:
        if class_being_copied.get() is type(metric):  # its blueprint gives it a record
            class_being_copied.set(None)
            return function(metric, *args, **kwargs)
        call = Call(args, kwargs)
        passed_args, passed_kwargs = call.to_pass()
        function(metric, *passed_args, **passed_kwargs)
        call.note_what_was_kept(metric)
        Record(metric, call)
    finally:
        _under_construction.discard(id(metric))
