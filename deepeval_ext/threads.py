"""Between sync and async code: awaiting a blocking call, one coroutine for both kinds of caller, and event loops.

`anyio.to_thread` would do from anyio 4.17 on, which needs Python 3.11. Before that its threads hold up exit: after a
hung call, and under nest_asyncio even when idle.
"""

import asyncio
import contextvars
import os
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from functools import partial, wraps
from queue import SimpleQueue
from typing import Any, TypeVar

Result = TypeVar("Result")
Inbox = SimpleQueue[Callable[[], None]]

_idle: list[Inbox] = []
"""Threads are kept for the next call, since starting one is slow beside a quick reply."""
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # a child process has none of them


class ThreadWithLastingLoop(threading.Thread):
    """One of the layer's, whose event loop is used again."""


async def in_thread(function: Callable[..., Result], *args: Any) -> Result:
    """Like `asyncio.to_thread`, whose pool would cap a run's concurrency, and whose hung call would hold up exit."""
    future: Future[Result] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function(*args))
            except BaseException as error:
                # An asyncio future cannot hold a StopIteration, and would never finish.
                future.set_exception(RuntimeError(repr(error)) if isinstance(error, StopIteration) else error)

    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        ThreadWithLastingLoop(target=_work, args=(inbox,), daemon=True).start()
    inbox.put(partial(contextvars.copy_context().run, run))
    return await asyncio.wrap_future(future)


def _work(inbox: Inbox) -> None:
    while True:
        inbox.get()()
        _idle.append(inbox)


def as_async(function: Callable[..., Result]) -> Callable[..., Awaitable[Result]]:
    @wraps(function)
    async def call(*args: Any, **kwargs: Any) -> Result:
        __tracebackhide__ = True
        return function(*args, **kwargs)

    return call


def run_coroutine_inline(coroutine: Coroutine[Any, Any, Result]) -> Result:
    """For a coroutine that awaits nothing but what `as_async` made, and so never pauses."""
    __tracebackhide__ = True
    try:
        coroutine.send(None)
    except StopIteration as finished:
        result: Result = finished.value
        return result
    raise RuntimeError(f"{coroutine} needs an event loop")


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def closing_with_the_loop(close: Callable[[], Awaitable[None]]) -> AsyncGenerator[None, None]:
    """The running loop awaits `close` when the generator that is returned is dropped, or when it is shut down."""

    async def wait_then_close() -> AsyncGenerator[None, None]:
        try:
            yield
        finally:
            await close()

    closer = wait_then_close()
    with suppress(StopIteration):
        closer.asend(None).send(None)
    return closer
