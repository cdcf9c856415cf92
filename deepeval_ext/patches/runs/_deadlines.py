"""A timeout, less the time that the run's judges have been held back. DeepEval's own timers cannot be moved."""

import asyncio
import time
from collections.abc import Awaitable
from concurrent import futures
from typing import Any

from deepeval_ext.live.runs.lifecycle import current_run_calls
from deepeval_ext.patching import Call


class _Deadline:
    def __init__(self, seconds: float) -> None:
        self._run_calls = current_run_calls()
        self._at = time.monotonic() + seconds - self._run_calls.seconds_held_back

    @property
    def seconds_left(self) -> float:
        return self._at + self._run_calls.seconds_held_back - time.monotonic()


async def wait_for(work: Awaitable[Any], timeout: float) -> Any:
    """As `asyncio.wait_for`."""
    __tracebackhide__ = True
    deadline = _Deadline(timeout)
    loop, task, has_expired = asyncio.get_running_loop(), asyncio.ensure_future(work), False
    timer: asyncio.TimerHandle

    def look() -> None:
        nonlocal timer, has_expired
        if (left := deadline.seconds_left) > 0:
            timer = loop.call_later(left, look)
        else:
            has_expired = task.cancel()

    timer = loop.call_later(deadline.seconds_left, look)
    try:
        return await task
    except asyncio.CancelledError as error:
        if has_expired:
            raise asyncio.TimeoutError from error
        raise
    finally:
        timer.cancel()


def run_in_a_thread(call: Call) -> Any:
    """Wraps DeepEval's `run_sync_with_timeout`, and goes on waiting for the thread if that gives up too soon."""
    __tracebackhide__ = True
    work, deadline = call["func"], _Deadline(call["timeout_seconds"] or 0)
    outcome: futures.Future[Any] = futures.Future()

    def run(*args: Any, **kwargs: Any) -> None:
        __tracebackhide__ = True
        try:
            outcome.set_result(work(*args, **kwargs))
        except BaseException as error:
            outcome.set_exception(error)

    try:
        call.proceed(func=run)
    except (TimeoutError, asyncio.TimeoutError):
        while not outcome.done() and (left := deadline.seconds_left) > 0:
            futures.wait([outcome], left)
        if not outcome.done():
            raise
    return outcome.result()
