"""DeepEval measures a sync run, and a test's spans, on the user's own metric objects, which threads may share.

A sync run keeps an object until it ends, and the others get copies. So does every trace of a test marked `concurrent`.
"""

import threading
from contextlib import ExitStack
from typing import Any

from deepeval_ext.live.cases.traces import with_descendants
from deepeval_ext.live.context import Batch, concurrent_attempt
from deepeval_ext.live.measuring.copies import copier_of
from deepeval_ext.metrics.objects import is_metric
from deepeval_ext.metrics.record import record_of

_claiming = threading.Lock()


class _MetricsOfASyncRun(list[Any]):
    """The objects that all its cases are measured on."""


def claim_for_a_sync_run(metrics: list[Any], batch: Batch, held: ExitStack) -> list[Any]:
    """Until `held` closes, what changes in the metrics that are returned is no edit."""
    with _claiming:
        own = [copier_of(each).copy() if is_metric(each) and record_of(each).use_count else each for each in metrics]
        batch.metrics = list(filter(is_metric, own))
        for metric in batch.metrics:
            copier_of(metric)
            record_of(metric).begin_use(metric)
            held.callback(record_of(metric).end_use, metric)
    batch.state(_MetricsOfASyncRun).extend(batch.metrics)
    return own


def clear_the_last_cases_results(batch: Batch) -> None:
    for metric in batch.state(_MetricsOfASyncRun):
        is_mocked = "measure" in vars(metric) or hasattr(metric.measure, "mock_calls")  # its results are set by hand
        if not is_mocked:
            record_of(metric).clear_results(metric)


def give_own_metrics(trace: Any) -> None:
    if concurrent_attempt.get():
        for holder in [trace, *with_descendants(trace.root_spans)]:
            holder.metrics = own_in_a_thread(holder.metrics)


def own_in_a_thread(metrics: Any) -> Any:
    if not (metrics and concurrent_attempt.get()):
        return metrics
    return [copier_of(each).copy() if is_metric(each) and not record_of(each).is_copy else each for each in metrics]
