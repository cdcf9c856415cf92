"""Running a metric's constructor: recording the call if it is the user's, and not if it makes a copy."""

import threading
from collections.abc import Callable
from typing import Any

from deepeval_ext.metrics.constructor import Call, Slot
from deepeval_ext.metrics.record import Record

under_construction: set[int] = set()
"""The IDs of the metrics whose `__init__` is running."""
_copying = threading.local()


def initialise(init: Callable[..., Any], metric: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    __tracebackhide__ = True
    is_copy = getattr(_copying, "cls", None) is type(metric)
    _copying.cls = None
    call = None if is_copy else Call(args, kwargs)
    under_construction.add(id(metric))
    try:
        init(metric, *args, **kwargs)
    finally:
        under_construction.discard(id(metric))
    if call:
        call.note_what_was_kept(metric)
        Record(metric, call)


def construct_copy(cls: type, arguments: dict[Slot, Any]) -> Any:
    """An instance with no record yet."""
    args = [value for slot, value in arguments.items() if isinstance(slot, int)]
    _copying.cls = cls
    try:
        return cls(*args, **{slot: value for slot, value in arguments.items() if isinstance(slot, str)})
    finally:
        _copying.cls = None
