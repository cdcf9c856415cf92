"""Asking a judge again when its reply is refused, with one piece of code for sync and async callers."""

import functools
from collections.abc import Awaitable, Callable, Coroutine
from contextvars import ContextVar
from typing import Any, TypeVar

from deepeval_ext.errors import NoScoreError

Result = TypeVar("Result")

_ATTEMPTS = 3
_correction: ContextVar[str | None] = ContextVar("deepeval_ext_correction", default=None)
"""What the judge is told of its last reply. None outside `until_accepted`."""


class RefusedReply(Exception):
    """Says what the judge gave, as in "the score 85, which is off the scale of 0 to 10"."""


async def until_accepted(metric: Any, ask: Callable[[], Awaitable[Result]]) -> Result:
    __tracebackhide__ = True
    if _correction.get() is not None:  # one question may be checked in two places, and the outer one counts
        return await ask()
    fault = None
    for failures in range(_ATTEMPTS):
        # At temperature 0, the same prompt would get the same reply.
        _correction.set(f"\n\nAttempt {failures} failed: you gave {fault}. Answer again." if fault else "")
        try:
            return await ask()
        except RefusedReply as refused:
            fault = str(refused)
        finally:
            _correction.set(None)
    raise NoScoreError(
        f"{metric.__name__} has no score: its judge gave {fault}, in the last of {_ATTEMPTS} attempts. "
        "Use a more capable model as the judge, and if the prompt is your own, check what it asks for."
    )


def with_correction(prompt: Any) -> Any:
    correction = _correction.get()
    return prompt.removesuffix(correction) + correction if correction and isinstance(prompt, str) else prompt


def as_async(function: Callable[..., Result]) -> Callable[..., Awaitable[Result]]:
    @functools.wraps(function)
    async def call(*args: Any, **kwargs: Any) -> Result:
        __tracebackhide__ = True
        return function(*args, **kwargs)

    return call


def run_without_a_loop(coroutine: Coroutine[Any, Any, Result]) -> Result:
    """For a coroutine that awaits nothing but what `as_async` made, and so never pauses."""
    __tracebackhide__ = True
    try:
        coroutine.send(None)
    except StopIteration as finished:
        result: Result = finished.value
        return result
    raise RuntimeError(f"{coroutine} needs an event loop")
