"""The results that DeepEval leaves out of a case when one of its metrics raises or times out."""

from collections.abc import Iterable
from typing import Any

from deepeval_ext.live.cases.traces import AppTrace, spans_of
from deepeval_ext.live.context import LiveCase
from deepeval_ext.live.measuring.outcomes import NOT_MEASURED, CaseProgress, was_skipped
from deepeval_ext.metrics.objects import is_metric
from deepeval_ext.patching import Symbol
from deepeval_ext.stock import ApiCase

CREATE_METRIC_DATA = Symbol("create_metric_data", "evaluate")


class AssertedMetrics(list[Any]):
    """Those that an `assert_test` was given. DeepEval puts them on a trace only after it has judged the steps."""


def add_results(case: LiveCase, api_case: ApiCase, raised: BaseException | None) -> bool:
    """Make results of the measurements that were under way, each in its place. Returns whether any was skipped."""
    unreported = case.state(CaseProgress).unreported
    skipped = {key for key, measurement in unreported.items() if raised is None and was_skipped(measurement)}
    is_cut_short = raised is not None or len(unreported) > len(skipped)
    if is_cut_short:
        _complete_the_steps(case, api_case)
    for key, measurement in list(unreported.items()):
        if key not in skipped:
            unreported[id(measurement.metric)] = unreported.pop(key)
            api_case.update_metric_data(CREATE_METRIC_DATA.value(measurement.metric))
    if is_cut_short and (trace := case.state(AppTrace).trace) and not api_case.metrics_data:
        for result in _results_of([*(trace.metrics or ()), *case.batch.state(AssertedMetrics)], case):
            api_case.update_metric_data(result)
    return bool(skipped)


def _complete_the_steps(case: LiveCase, api_case: ApiCase) -> None:
    listed = {span.uuid: span for span in spans_of(api_case)}
    for step in reversed(case.state(AppTrace).spans):  # of steps that share a metric, the last was being measured
        if step.metrics and (span := listed.get(step.uuid)):
            done = [result for result in span.metrics_data or () if result.error != NOT_MEASURED]
            added = _results_of(step.metrics[len(done) :], case)
            span.metrics_data = done + added
            if any(result.success is False and not getattr(result, "flaky", False) for result in added):
                api_case.success = False


def _results_of(metrics: Iterable[Any], case: LiveCase) -> list[Any]:
    with case.state(CaseProgress).ignoring_old_scores():
        return [CREATE_METRIC_DATA.value(metric) for metric in metrics if is_metric(metric)]
