"""Wrapping `__init__`, `measure` and `a_measure` of metric classes, as each class is first used.

These wrappers are plain functions, not wrapt's: they sit on users' classes, whose bound methods must still
deep-copy, and which cloudpickle may pickle by value.
"""

import functools
import inspect
import threading
from collections.abc import Callable
from contextlib import ExitStack
from types import FunctionType
from typing import Any
from weakref import WeakKeyDictionary

from deepeval_ext.live import measuring
from deepeval_ext.metrics.building import initialise, under_construction
from deepeval_ext.metrics.objects import is_metric, metric_bases
from deepeval_ext.patching import Unavailable, find

_BASES = ("BaseMetric", "BaseConversationalMetric", "BaseMultimodalMetric")
_HANDLERS: dict[str, Callable[..., Any]] = {
    "__init__": initialise,
    "measure": measuring.measure,
    "a_measure": measuring.a_measure,
}
_MARK = "_deepeval_ext_wraps"
_lock = threading.RLock()
_wrapped: WeakKeyDictionary[type, set[str]] = WeakKeyDictionary()
_watched: set[type] = set()


def instrument(cls: type) -> None:
    for name in _HANDLERS:
        function = getattr(cls, name, None)
        if not isinstance(function, FunctionType) or _is_ours(function) or hasattr(function, "mock"):
            continue  # an autospecced mock is a function too, and counts its calls on itself
        with _lock:
            owner = next(base for base in cls.__mro__ if name in vars(base))
            member = vars(owner)[name]
            if not isinstance(member, staticmethod) and not _is_ours(member):  # another thread may have been first
                setattr(owner, name, _wrap(name, function, member))
                _wrapped.setdefault(owner, set()).add(name)


def _remove_all() -> None:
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
    if not is_metric(self) or id(self) in under_construction:
        return function(self, *args, **kwargs)
    return _HANDLERS[name](function, self, args, kwargs)


def _watch_construction(base: type) -> None:
    # `__init_subclass__` would run before `@dataclass` has written an `__init__`.
    def __new__(cls: Any, /, *args: Any, **kwargs: Any) -> Any:
        create = super(base, cls).__new__  # type: ignore[arg-type]
        if (args or kwargs) and cls.__init__ is object.__init__ and cls.__new__ is __new__ and create is object.__new__:
            raise TypeError(f"{cls.__name__}() takes no arguments")
        metric = create(cls) if create is object.__new__ else create(cls, *args, **kwargs)
        if is_metric(metric):
            instrument(cls)
        return metric

    # Deleting a `__new__` leaves the class unable to take arguments, so this one stays after `revert()`, inert.
    if base not in _watched:
        _watched.add(base)
        base.__new__ = staticmethod(__new__)  # type: ignore[method-assign]


def watch_metrics(undo: ExitStack) -> None:
    bases = [base for name in _BASES if (base := find(name, "metrics"))]
    if not bases or not all(hasattr(base, "a_measure") for base in bases):
        raise Unavailable("it has no BaseMetric with an a_measure")
    undo.callback(_remove_all)
    undo.callback(metric_bases.clear)
    metric_bases.extend(bases)
    for base in bases:
        _watch_construction(base)
