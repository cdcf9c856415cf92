"""What DeepEval is shown of a metric when it makes a result of it.

It reads a result off the metric object, whatever happened to the measurement. So a case that raised, timed out or was
never reached would be saved with what the object held from the case before, often a pass.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from deepeval_ext.calls.tally import totals
from deepeval_ext.live.context import LiveCase, Measurement
from deepeval_ext.metrics.record import record_of
from deepeval_ext.patching import OverridingProxy
from deepeval_ext.results.case import STOPPED
from deepeval_ext.results.values import model_name
from deepeval_ext.stock import AnyMetric

NOT_MEASURED = "Not measured: the case ended before this metric ran."
_ATTRIBUTES = {"inputTokens": "input_tokens", "outputTokens": "output_tokens", "cost": "evaluation_cost"}


@dataclass
class CaseProgress:
    """How far the metrics of one case have come."""

    unreported: dict[int, Measurement] = field(default_factory=dict)
    """By the ID of the metric, the measurements that have not been made into a result."""
    ignores_old_scores: bool = False
    has_an_answer: bool = False
    """A metric returned or raised of its own accord, or a judge was paid."""
    was_cut_short: bool = False
    """A measurement raised or ran out of time, so the metrics after it may not have run."""

    @property
    def is_worth_saving(self) -> bool:
        return self.has_an_answer or any(map(_has_a_reply, self.unreported.values()))

    @contextmanager
    def ignoring_old_scores(self) -> Iterator[None]:
        """The result of a metric that this case has not measured says so, whatever score the metric holds."""
        self.ignores_old_scores = True
        try:
            yield
        finally:
            self.ignores_old_scores = False

    def take(self, metric: AnyMetric) -> Measurement | None:
        """The measurement that is to become this metric's result."""
        measurement = self.unreported.pop(id(metric), None)
        self.has_an_answer |= bool(measurement and _has_a_reply(measurement))
        return measurement


def _has_a_reply(measurement: Measurement) -> bool:
    return any(call.reply is not None for call in measurement.calls)


def usage_attributes(measurement: Measurement) -> dict[str, Any]:
    """The judge's name, tokens and cost, as DeepEval calls them. What the tally does not know stays the metric's."""
    found = {_ATTRIBUTES[name]: total for name, total in totals(measurement.calls).items()}
    if not measurement.metric.evaluation_model:
        found["evaluation_model"] = ", ".join(dict.fromkeys(call.model for call in measurement.calls))
    return found


def as_measured(metric: AnyMetric, measurement: Measurement | None, case: LiveCase | None) -> Any:
    measured = measurement.metric if measurement else metric
    replaced: dict[str, Any] = {}
    if case and (error := _error(metric, measurement, case)) is not None:
        # Its own `is_successful` is not asked about a score that it does not have.
        replaced = {"error": error, "is_successful": lambda: None if measured.threshold is None else False}
        if error == NOT_MEASURED:  # what it holds is from the case before
            replaced |= dict.fromkeys([*_ATTRIBUTES.values(), "verbose_logs"])
    if measurement and measurement.calls and not measurement.is_finished:
        replaced |= usage_attributes(measurement)
    if not isinstance(measured.evaluation_model, str | None):  # the judge itself, where DeepEval wants its name
        replaced["evaluation_model"] = model_name(measured.evaluation_model)
    return OverridingProxy(measured, **replaced) if replaced else measured


def _error(metric: AnyMetric, measurement: Measurement | None, case: LiveCase) -> str | None:
    progress = case.state(CaseProgress)
    if measurement is None:
        if progress.ignores_old_scores:
            return NOT_MEASURED
        # A score may also come from a request that DeepEval batched.
        is_untouched = metric.score is None or (progress.was_cut_short and _has_no_score_yet(metric))
        return metric.error or NOT_MEASURED if metric.error is not None or is_untouched else None
    if measurement.is_finished and measurement.error is None:
        return measurement.metric.error
    progress.was_cut_short = True
    cause = measurement.error or case.abandoned_for
    described = f"{type(cause).__name__}: {cause}".removesuffix(": ") if cause else STOPPED
    return (measurement.is_finished and metric.error) or described


def _has_no_score_yet(metric: AnyMetric) -> bool:
    """Whether its score is still the one that it was built with, or that of a thread that was left behind."""
    record = record_of(metric)
    return bool(record.running) or metric.score is record.configured.get("score", getattr(type(metric), "score", None))


def was_skipped(measurement: Measurement) -> bool:
    lacked_params = type(measurement.error).__name__ == "MissingTestCaseParamsError"
    if lacked_params and not measurement.is_async:  # the flag is not set in 2.x, and a span's is soon reset
        return True
    return bool(measurement.metric.skipped) and (lacked_params or measurement.error is None)
