"""DeepEval gives each case a copy of each metric, rebuilt from the attributes named like constructor arguments.

An argument stored under another name falls back to its default, or is missing, and the copy judges by a
configuration that nobody wrote. Here such an argument gets the value that was first passed, and later edits count.
"""

import copy
from typing import Any

from deepeval_ext.live.measuring.copies import copier_of
from deepeval_ext.live.measuring.instrument import instrument
from deepeval_ext.metrics.objects import is_metric
from deepeval_ext.patching import Call, Patch, Seam


def _copy_metrics(call: Call) -> Any:
    metrics = call["metrics"]
    return [_copy(metric) if is_metric(metric) else call.proceed(metrics=[metric])[0] for metric in metrics]


def _copy(metric: Any) -> Any:
    instrument(type(metric))
    return copier_of(metric).copy()


def _copy_graph(call: Call) -> Any:
    dag, copies = copy.copy(call["original_dag"]), dict[int, Any]()
    dag.root_nodes = [_with_stand_ins(node, copies) for node in dag.root_nodes]
    return call.proceed(original_dag=dag)


def _with_stand_ins(node: Any, copies: dict[int, Any]) -> Any:
    """A DAG copies a metric by calling its class. Calling that of a stand-in gives our copy instead."""
    if id(node) in copies:
        return copies[id(node)]
    if is_metric(node):
        copies[id(node)] = object.__new__(type("StandIn", (), {"__new__": lambda _: _copy(node)}))
    else:
        copies[id(node)] = new = copy.copy(node)
        if getattr(node, "children", None):
            new.children = [_with_stand_ins(child, copies) for child in node.children]
        if getattr(node, "child", None):
            new.child = _with_stand_ins(node.child, copies)
    return copies[id(node)]


PATCH = Patch(
    name="copying",
    purpose="A metric's copies keep its configuration, whatever its attributes are called",
    seams=(
        Seam("copy_metrics", _copy_metrics, takes=("metrics",), essential=True),
        Seam("copy_graph", _copy_graph, takes=("original_dag",), within="metrics", since="2.9.7"),
    ),
    needs=("measurements",),
    required=True,
)
