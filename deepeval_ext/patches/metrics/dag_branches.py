"""Each branch of a DAG that ends in a score writes it to the metric, and the last one to finish wins.

A failed check is hidden by the order of the nodes, or by which reply came first. Here the lowest score wins, with its
reason.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import wrapt

from deepeval_ext.live.context import Measurement, current_measurement
from deepeval_ext.metrics.objects import is_metric
from deepeval_ext.patching import Args, Kwargs, Patch, Seam, argument, call_with

_lowest: WeakKeyDictionary[Measurement, float] = WeakKeyDictionary()


class _Branch(wrapt.ObjectProxy):  # type: ignore[type-arg]
    """The DAG metric as one branch sees it, with a score and a reason of the branch's own."""

    # ObjectProxy passes on every assignment, except to an attribute that its class has.
    score: float | None = None
    reason: str | None = None


@contextmanager
def _branch(wrapped: Any, instance: Any, args: Args, kwargs: Kwargs) -> Iterator[tuple[Any, Any]]:
    """The metric, and what the verdict node is shown in its place."""
    node, metric = argument(wrapped, args, kwargs, "node") or instance, argument(wrapped, args, kwargs, "metric")
    measurement = current_measurement()
    if not measurement or not (node.child is None or is_metric(node.child)):
        yield metric, metric
        return
    yield metric, (branch := _Branch(metric))
    if branch.score is not None and branch.score < _lowest.get(measurement, float("inf")):
        _lowest[measurement] = metric.score = branch.score
        metric.reason = branch.reason


def _visit(wrapped: Any, instance: Any, args: Args, kwargs: Kwargs) -> Any:
    with _branch(wrapped, instance, args, kwargs) as (metric, shown):
        return call_with(wrapped, args, kwargs, metric, shown)


async def _a_visit(wrapped: Any, instance: Any, args: Args, kwargs: Kwargs) -> Any:
    with _branch(wrapped, instance, args, kwargs) as (metric, shown):
        return await call_with(wrapped, args, kwargs, metric, shown)


def _seams() -> Iterator[Seam]:
    for prefix, wrapper in (("_", _visit), ("_a_", _a_visit)):
        runner = f"_DeepAcyclicGraphRunner.{prefix}visit_verdict"
        yield Seam(runner, wrapper, ("node", "metric"), within="metrics.dag.runner", since="4.3.1")
        for node, since in (("VerdictNode", "2.9.7"), ("ConversationalVerdictNode", "3.9.7")):
            yield Seam(f"{node}.{prefix}execute", wrapper, ("metric",), within="metrics", since=since, until="3.9.9")


PATCH = Patch(
    name="dag_branches",
    purpose="A DAG in which several branches give a score takes the lowest",
    seams=tuple(_seams()),
    needs=("measurements",),
)
