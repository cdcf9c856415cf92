"""Asking a judge again when its reply is refused."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any, TypeVar

from deepeval_ext.errors import NoScoreError
from deepeval_ext.patching import Call
from deepeval_ext.patching.twins import AsyncWrapper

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


def checked_by(check: Callable[[Call, Any], None]) -> AsyncWrapper:
    """For a metric's method that asks its judge. `check` is given the result, and may raise `RefusedReply`."""

    async def ask(call: Call) -> Any:
        check(call, result := await call.proceed())
        return result

    return lambda call: until_accepted(call.instance, lambda: ask(call))


def with_correction(prompt: Any) -> Any:
    correction = _correction.get()
    return prompt.removesuffix(correction) + correction if correction and isinstance(prompt, str) else prompt
