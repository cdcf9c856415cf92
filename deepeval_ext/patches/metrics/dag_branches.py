"""Each branch of a DAG that ends in a score writes it to the metric, and the last one to finish wins.

A failed check is hidden by the order of the nodes, or by which reply came first. Here the lowest score wins, with its
reason.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import wrapt

from deepeval_ext.live.context import current_measurement
from deepeval_ext.metrics.objects import is_metric
from deepeval_ext.patching import Call, Parameter, Patch, Seam


@dataclass
class _Lowest:
    score: float = math.inf


class _Branch(wrapt.ObjectProxy):  # type: ignore[type-arg]
    """The DAG metric as one branch sees it, with a score and a reason of the branch's own."""

    # ObjectProxy passes on every assignment, except to an attribute that its class has.
    score: float | None = None
    reason: str | None = None


@contextmanager
def _branch(call: Call) -> Iterator[Any]:
    """What the verdict node is shown as its metric."""
    node, metric, measurement = call["node"] or call.instance, call["metric"], current_measurement()
    if not measurement or not (node.child is None or is_metric(node.child)):
        yield metric
        return
    yield (branch := _Branch(metric))
    if branch.score is not None and branch.score < (lowest := measurement.state(_Lowest)).score:
        lowest.score = metric.score = branch.score
        metric.reason = branch.reason


def _visit(call: Call) -> Any:
    with _branch(call) as shown:
        return call.proceed(metric=shown)


async def _a_visit(call: Call) -> Any:
    with _branch(call) as shown:
        return await call.proceed(metric=shown)


def _seams() -> Iterator[Seam]:
    takes = ("metric", Parameter("node", since="4.3.1"))  # before that, the node visits itself
    for prefix, wrapper in (("_", _visit), ("_a_", _a_visit)):
        runner = f"_DeepAcyclicGraphRunner.{prefix}visit_verdict"
        yield Seam(runner, wrapper, takes, within="metrics.dag.runner", since="4.3.1")
        for node, since in (("VerdictNode", "2.9.7"), ("ConversationalVerdictNode", "3.9.7")):
            yield Seam(f"{node}.{prefix}execute", wrapper, takes, within="metrics", since=since, until="3.9.9")


PATCH = Patch(
    name="dag_branches",
    purpose="A DAG in which several branches give a score takes the lowest",
    seams=tuple(_seams()),
    needs=("measurements",),
)
