"""What the patches on DeepEval's own metrics have in common."""

from collections.abc import Callable
from typing import Any, NoReturn

from deepeval_ext.errors import JudgeError
from deepeval_ext.metrics.objects import metric_bases, per_class
from deepeval_ext.patching import Call, Seam
from deepeval_ext.stock import is_deepevals

Finish = Callable[[Any], Any]
"""Given what a function returned, gives what its caller gets."""
Step = Callable[[Call], Finish]
"""Called like a wrapper, before the function. It reads what it needs, and leaves the call to the seam."""


@per_class
def built_in_behind(cls: type) -> str:
    """The name of DeepEval's metric that this class is or extends, or ""."""
    own = (base for base in cls.__mro__ if is_deepevals(base) and base not in metric_bases)
    return next((base.__name__ for base in own if {"measure", "classify"} & vars(base).keys()), "")


def no_score(metric: Any, cause: str) -> NoReturn:
    raise JudgeError(f"{metric.__name__} has no score: {cause}")


def refuse_reply(metric: Any, fault: str) -> NoReturn:
    no_score(
        metric,
        f"its judge gave {fault}. Use a more capable model as the judge, "
        "and if the metric has a template of your own, check what that asks for.",
    )


def sync_seam(name: str, step: Step, *takes: str, **releases: Any) -> Seam:
    def wrapper(call: Call) -> Any:
        return step(call)(call.proceed())

    return Seam(name, wrapper, takes, within="metrics", **releases)


def async_seam(name: str, step: Step, *takes: str, **releases: Any) -> Seam:
    async def wrapper(call: Call) -> Any:
        return step(call)(await call.proceed())

    return Seam(name, wrapper, takes, within="metrics", **releases)


def twin_seams(name: str, step: Step, *takes: str, **releases: Any) -> tuple[Seam, Seam]:
    """For `Metric._method` and the async `Metric._a_method`."""
    return sync_seam(name, step, *takes, **releases), async_seam(name.replace("._", "._a_"), step, *takes, **releases)
