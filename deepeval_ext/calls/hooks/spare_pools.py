"""Giving each thread that asks a judge a connection pool to itself.

Many threads on one of httpcore's pools stop at 100 requests, spend most of their time in its bookkeeping, and past 20
close each other's connections. So while a pool is sending, the next request takes a copy of it.
"""

import copy
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

from deepeval_ext.patching import Call

_DEFAULT_LIMIT = 100
"""httpx's. A lower one is its user's wish."""

_idle: WeakKeyDictionary[Any, list[Any]] = WeakKeyDictionary()
"""The copies of each pool that are not sending. None stands for the pool itself."""


@contextmanager
def one_that_is_idle(pool: Any) -> Iterator[Any]:
    """Gives a copy, or None for the pool itself."""
    if getattr(pool, "_max_connections", 0) < _DEFAULT_LIMIT or getattr(pool, "_http2", True):
        yield None
        return
    idle = _idle.setdefault(pool, [None])
    try:
        spare = idle.pop()
    except IndexError:
        spare = copy.copy(pool)
        spare._connections, spare._requests, spare._optional_thread_lock = [], [], threading.Lock()
    try:
        yield spare
    finally:
        idle.append(spare)


def close_with_its_copies(call: Call) -> None:
    call.proceed()
    for spare in filter(None, _idle.pop(call.instance, ())):
        spare.close()
