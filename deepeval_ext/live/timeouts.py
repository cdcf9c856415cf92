"""A case's timeout, less the time that its batch has waited for a judge's quota. DeepEval's timers cannot be moved."""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable
from concurrent import futures
from typing import Any

from deepeval_ext.live.context import Batch, current_batch


class Deadline:
    def __init__(self, batch: Batch, seconds: float) -> None:
        self._batch = batch
        self._at = time.monotonic() + seconds - batch.seconds_excused

    @property
    def seconds_left(self) -> float:
        return self._at + self._batch.seconds_excused - time.monotonic()


def deadline_in(seconds: float | None) -> Deadline | None:
    """None where DeepEval's own timer will do: only a `LangChainModel` waits for a quota."""
    batch = current_batch()
    return Deadline(batch, seconds) if batch and seconds and "deepeval_ext.judge" in sys.modules else None


async def wait_for(work: Awaitable[Any], deadline: Deadline) -> Any:
    """As `asyncio.wait_for`."""
    __tracebackhide__ = True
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


def outwait(
    run_with_timeout: Callable[[Callable[..., None]], Any], work: Callable[..., Any], deadline: Deadline
) -> Any:
    """Have DeepEval run `work` in a thread, and go on waiting for it if DeepEval gives up too soon."""
    __tracebackhide__ = True
    outcome: futures.Future[Any] = futures.Future()

    def run(*args: Any, **kwargs: Any) -> None:
        __tracebackhide__ = True
        try:
            outcome.set_result(work(*args, **kwargs))
        except BaseException as error:
            outcome.set_exception(error)

    try:
        run_with_timeout(run)
    except (TimeoutError, asyncio.TimeoutError):
        while not outcome.done() and (left := deadline.seconds_left) > 0:
            futures.wait([outcome], left)
        if not outcome.done():
            raise
    return outcome.result()
