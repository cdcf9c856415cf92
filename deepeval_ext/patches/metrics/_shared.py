"""What the patches on DeepEval's own metrics have in common."""

from collections.abc import Callable
from typing import Any

from deepeval_ext.asking import until_accepted
from deepeval_ext.metrics.objects import metric_bases, per_class
from deepeval_ext.patching import Call
from deepeval_ext.patching.twins import AsyncWrapper
from deepeval_ext.stock import is_deepevals


@per_class
def built_in_behind(cls: type) -> str:
    """The name of DeepEval's metric that this class is or extends, or ""."""
    own = (base for base in cls.__mro__ if is_deepevals(base) and base not in metric_bases)
    return next((base.__name__ for base in own if {"measure", "classify"} & vars(base).keys()), "")


def checked_by(check: Callable[[Call, Any], None]) -> AsyncWrapper:
    """For a metric's method that asks its judge. `check` is given the result, and may raise `RefusedReply`."""

    async def ask(call: Call) -> Any:
        check(call, result := await call.proceed())
        return result

    return lambda call: until_accepted(call.instance, lambda: ask(call))
