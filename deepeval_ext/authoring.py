"""A metric for which one writes only `measure`, and a test case whose `input` a type checker does not demand."""

import functools
from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from deepeval import test_case as stock
from deepeval.metrics import BaseMetric

from deepeval_ext.threads import in_thread

if TYPE_CHECKING:

    class LLMTestCase(stock.LLMTestCase):
        """DeepEval's own class, in which the `output_only` patch has made `input` optional."""

        input: str = ""

else:
    LLMTestCase = stock.LLMTestCase


class Metric(BaseMetric):  # type: ignore[no-untyped-call]
    """A subclass writes `measure`, which returns the score or sets `self.score`.

    In an async run that goes to a thread, so it may wait for a judge without holding up the other cases. The metric
    passes if its score is at least its `threshold`, and has no verdict if that is None.
    """

    threshold: float | None = 0.5
    extra: dict[str, Any]
    """Your own data about one measurement, saved with its result. It starts empty."""
    param_aliases: ClassVar[dict[str, str]] = {}
    """For a constructor argument, the attribute that holds it."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        if "measure" in vars(cls):
            cls.measure = _as_deepeval_calls_it(vars(cls)["measure"])  # type: ignore[method-assign]
        super().__init_subclass__(**kwargs)  # type: ignore[no-untyped-call]

    @abstractmethod
    def measure(self, test_case: LLMTestCase) -> float | None:  # type: ignore[override]
        raise NotImplementedError(f"{type(self).__name__} needs a `measure(self, test_case)` method.")

    async def a_measure(self, test_case: stock.LLMTestCase, *args: Any, **kwargs: Any) -> float:
        score: Any = await in_thread(self.measure, test_case)
        return score  # type: ignore[no-any-return]

    def is_successful(self) -> bool | None:
        return decide_by_threshold(self)


def decide_by_threshold(metric: BaseMetric) -> bool | None:
    if metric.threshold is None:
        metric.success = None
    else:
        metric.success = metric.error is None and metric.score is not None and bool(metric.score >= metric.threshold)
    return metric.success


def _as_deepeval_calls_it(measure: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(measure)
    def measure_and_decide(self: Metric, test_case: Any, *args: Any, **kwargs: Any) -> float | None:
        __tracebackhide__ = True
        own = {name: value for name, value in kwargs.items() if not name.startswith("_")}  # as `_show_indicator` is not
        if (returned := measure(self, test_case, *args, **own)) is not None:
            self.score = float(returned)
        elif self.score is None and self.error is None and not self.skipped:
            raise ValueError(f"{type(self).__name__}.measure gave no score: return one, or set self.score.")
        self.is_successful()
        return self.score

    return measure_and_decide
