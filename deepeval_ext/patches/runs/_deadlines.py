"""A timeout, less the time that the run's judges have been held back. DeepEval's own timers cannot be moved."""

import asyncio
import threading
import time
from collections.abc import Awaitable
from typing import Any

from deepeval_ext.live.runs.lifecycle import current_run_calls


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


class Event(threading.Event):
    """What DeepEval waits on while sync code runs in a thread."""

    def wait(self, timeout: float | None = None) -> bool:
        deadline = _Deadline(timeout or 0)
        while not super().wait(timeout):
            if (timeout := deadline.seconds_left) <= 0:
                return False
        return True
