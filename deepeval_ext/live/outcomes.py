"""What DeepEval is shown of a metric when it makes a result of it.

It reads a result off the metric object, whatever happened to the measurement. So a case that raised, timed out or was
never reached would be saved with what the object held from the case before, often a pass.
"""

from typing import Any

import wrapt

from deepeval_ext.live.context import Case, Measurement
from deepeval_ext.metrics.record import record_of
from deepeval_ext.metrics.usage import usage_attributes
from deepeval_ext.results.values import model_name
from deepeval_ext.stock import AnyMetric

NOT_MEASURED = "Not measured: the case ended before this metric ran."


class _Shown(wrapt.ObjectProxy):  # type: ignore[type-arg]
    """A metric with some of its attributes replaced."""

    def __init__(self, metric: AnyMetric, replaced: dict[str, Any]) -> None:
        super().__init__(metric)
        self._self_replaced = replaced

    def __getattr__(self, name: str) -> Any:
        replaced = self._self_replaced
        return replaced[name] if name in replaced else getattr(self.__wrapped__, name)


def as_measured(metric: AnyMetric, measurement: Measurement | None, case: Case | None) -> Any:
    measured = measurement.metric if measurement else metric
    replaced: dict[str, Any] = {}
    if case and (error := _error(metric, measurement, case)) is not None:
        # Its own `is_successful` is not asked about a score that it does not have.
        replaced = {"error": error, "is_successful": lambda: None if measured.threshold is None else False}
    if measurement and measurement.calls and not measurement.is_finished:
        replaced |= usage_attributes(measured, measurement.calls)
    if not isinstance(measured.evaluation_model, str | None):  # the judge itself, where DeepEval wants its name
        replaced["evaluation_model"] = model_name(measured.evaluation_model)
    return _Shown(measured, replaced) if replaced else measured


def _error(metric: AnyMetric, measurement: Measurement | None, case: Case) -> str | None:
    if measurement is None:
        if case.is_listing_a_span:
            return NOT_MEASURED
        # A score may also come from the cache, or from a request that DeepEval batched.
        is_untouched = metric.score is None or (case.cut_short and record_of(metric).has_no_score_yet(metric))
        return metric.error or NOT_MEASURED if metric.error is not None or is_untouched else None
    if measurement.is_finished and measurement.error is None:
        return measurement.metric.error
    case.cut_short = True
    cause = measurement.error or case.abandoned_for
    described = f"{type(cause).__name__}: {cause}".removesuffix(": ") if cause else "Stopped while measuring."
    return (measurement.is_finished and metric.error) or described


def was_skipped(measurement: Measurement) -> bool:
    lacked_params = type(measurement.error).__name__ == "MissingTestCaseParamsError"
    if lacked_params and not measurement.is_async:  # the flag is not set in 2.x, and a span's is soon reset
        return True
    return bool(measurement.metric.skipped) and (lacked_params or measurement.error is None)
