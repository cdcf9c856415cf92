"""DeepEval measures a sync run, and a test's spans, on the user's own metric objects, which tests may share.

Of the tests in threads, the first to use an object keeps it until that test ends, and the others get copies.
"""

from typing import Any

from deepeval_ext.live.context import Attempt, concurrent_attempt
from deepeval_ext.live.measuring.copies import copier_of
from deepeval_ext.metrics.objects import is_metric
from deepeval_ext.patching import Call

_owners: dict[int, tuple[Attempt, Any]] = {}
"""By a metric's ID, the test that has it, and the metric, so that its ID is not reused."""


def proceed_with_own_metrics(call: Call) -> Any:
    __tracebackhide__ = True
    if (attempt := concurrent_attempt.get()) and isinstance(call["metrics"], list | tuple):
        return call.proceed(metrics=[_own(metric, attempt) for metric in call["metrics"]])
    return call.proceed()


def give_own_metrics(trace: Any) -> None:
    if attempt := concurrent_attempt.get():
        holders = [trace, *trace.root_spans]
        for holder in holders:
            holders += getattr(holder, "children", ())
            holder.metrics = holder.metrics and [_own(metric, attempt) for metric in holder.metrics]


def _own(metric: Any, attempt: Attempt) -> Any:
    owner = _owners.setdefault(id(metric), claim := (attempt, metric))
    if owner is claim:
        attempt.cleanups.callback(_owners.pop, id(metric))
    return metric if owner[0] is attempt or not is_metric(metric) else copier_of(metric).copy()
