"""DeepEval measures a sync run, and a test's spans, on the user's own metric objects, which threads may share.

The first to use an object keeps it until its run, or its test marked `concurrent`, ends. The others get copies.
"""

import threading
from contextlib import ExitStack
from typing import Any

from deepeval_ext.live.cases.traces import with_descendants
from deepeval_ext.live.context import Attempt, Batch, concurrent_attempt
from deepeval_ext.live.measuring.copies import copier_of
from deepeval_ext.live.measuring.measurement import timed_out_measurements
from deepeval_ext.metrics.objects import is_metric
from deepeval_ext.metrics.record import Record, record_of
from deepeval_ext.patching import Call

_claiming = threading.Lock()
_owners: dict[int, tuple[Attempt, Any]] = {}
"""By a metric's ID, the test that has it, and the metric, so that its ID is not reused."""


class _MetricsOfASyncRun(list[Any]):
    """The objects that all its cases are measured on."""


def claim_for_a_sync_run(metrics: list[Any], batch: Batch, held: ExitStack) -> list[Any]:
    """Until `held` closes, what changes in the metrics that are returned is no edit."""
    with _claiming:
        own = [copier_of(each).copy() if is_metric(each) and _is_taken(record_of(each)) else each for each in metrics]
        batch.metrics = list(filter(is_metric, own))
        for metric in batch.metrics:
            copier_of(metric)
            record_of(metric).begin_use(metric)
            held.callback(record_of(metric).end_use, metric)
    batch.state(_MetricsOfASyncRun).extend(batch.metrics)
    return own


def _is_taken(record: Record) -> bool:
    return record.use_count > len(timed_out_measurements(record))


def clear_the_last_cases_results(batch: Batch) -> None:
    for metric in batch.state(_MetricsOfASyncRun):
        is_mocked = "measure" in vars(metric) or hasattr(metric.measure, "mock_calls")  # its results are set by hand
        if not is_mocked:
            record_of(metric).clear_results(metric)


def proceed_with_own_metrics(call: Call) -> Any:
    __tracebackhide__ = True
    if (attempt := concurrent_attempt.get()) and isinstance(call["metrics"], list | tuple):
        return call.proceed(metrics=[_own(metric, attempt) for metric in call["metrics"]])
    return call.proceed()


def give_own_metrics(trace: Any) -> None:
    if attempt := concurrent_attempt.get():
        for holder in [trace, *with_descendants(trace.root_spans)]:
            holder.metrics = holder.metrics and [_own(metric, attempt) for metric in holder.metrics]


def _own(metric: Any, attempt: Attempt) -> Any:
    owner = _owners.setdefault(id(metric), claim := (attempt, metric))
    if owner is claim:
        attempt.cleanups.callback(_owners.pop, id(metric))
    return metric if owner[0] is attempt or not is_metric(metric) else copier_of(metric).copy()
