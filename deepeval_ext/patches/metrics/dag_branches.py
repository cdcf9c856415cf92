"""Each branch of a DAG that ends in a score writes it to the metric, and the last one to finish wins.

A failed check is hidden by the order of the nodes, or by which reply came first. Here the lowest score wins, with its
reason.
"""

import math
from dataclasses import dataclass

import wrapt

from deepeval_ext.live.context import current_measurement
from deepeval_ext.metrics.objects import is_metric
from deepeval_ext.patching import Call, Parameter, Patch
from deepeval_ext.patching.twins import twin_seams


@dataclass
class _Lowest:
    score: float = math.inf


class _Branch(wrapt.ObjectProxy):  # type: ignore[type-arg]
    """The DAG metric as one branch sees it, with a score and a reason of the branch's own."""

    # ObjectProxy passes on every assignment, except to an attribute that its class has.
    score: float | None = None
    reason: str | None = None


async def _visit_verdict(call: Call) -> None:
    node, metric, measurement = call["node"] or call.instance, call["metric"], current_measurement()
    if not measurement or not (node.child is None or is_metric(node.child)):
        await call.proceed()
        return
    await call.proceed(metric=(branch := _Branch(metric)))
    if branch.score is not None and branch.score < (lowest := measurement.state(_Lowest)).score:
        lowest.score = metric.score = branch.score
        metric.reason = branch.reason


_TAKES = ("metric", Parameter("node", since="4.3.1"))  # before that, the node visits itself
_RUNNER = "_DeepAcyclicGraphRunner._visit_verdict"

PATCH = Patch(
    name="dag_branches",
    purpose="A DAG in which several branches give a score takes the lowest",
    seams=(
        *twin_seams(_RUNNER, _visit_verdict, *_TAKES, within="metrics.dag.runner", since="4.3.1"),
        *twin_seams("VerdictNode._execute", _visit_verdict, *_TAKES, since="2.9.7", until="3.9.9"),
        *twin_seams("ConversationalVerdictNode._execute", _visit_verdict, *_TAKES, since="3.9.7", until="3.9.9"),
    ),
    needs=("measurements",),
)
