"""Keeping a request that nobody waits for any more from being sent, and billed.

LangChain waits for a chat model's rate limiter deep inside `invoke`, and then sends whatever has happened since. No
callback comes between the two, so the limiter's `acquire` is the one place to stop.
"""

import time
from asyncio import CancelledError
from contextvars import ContextVar
from functools import partial
from threading import Event

from langchain_core.rate_limiters import BaseRateLimiter

from deepeval_ext.judge.errors import JudgeError
from deepeval_ext.live.context import Measurement, current_measurement

_cancelled: ContextVar[Event | None] = ContextVar("deepeval_ext.judge.cancelled", default=None)


def give_up_when(cancelled: Event | None, limiter: BaseRateLimiter | None) -> None:
    """Have this context's request stop waiting for `limiter` once it is unwanted. Its other users see no change."""
    _cancelled.set(cancelled or Event())
    if limiter is not None:
        # In place, because a copy of the chat model would, with some clients, close the original's connections.
        vars(limiter).setdefault("acquire", partial(_acquire, limiter))
    _check_wanted()


def _acquire(limiter: BaseRateLimiter, *, blocking: bool = True) -> bool:
    acquire = partial(type(limiter).acquire, limiter)
    if not blocking or _cancelled.get() is None:
        return acquire(blocking=blocking)
    while acquire(blocking=False) is False:
        time.sleep(getattr(limiter, "check_every_n_seconds", 0.1))
        _check_wanted()
    _check_wanted()
    return True


def _check_wanted() -> None:
    cancelled = _cancelled.get()
    if (cancelled and cancelled.is_set()) or _has_timed_out(current_measurement()):
        raise JudgeError("The request was not sent, because its caller had stopped waiting for it.")


def _has_timed_out(measurement: Measurement | None) -> bool:
    """A metric's thread cannot be cancelled, so it runs on after DeepEval has given its case up."""
    if measurement is None:
        return False
    is_abandoned = bool(measurement.case and measurement.case.abandoned_for)
    return is_abandoned or isinstance(measurement.error, CancelledError) or _has_timed_out(measurement.outer)
