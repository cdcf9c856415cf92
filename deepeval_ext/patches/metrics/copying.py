"""DeepEval gives each case a copy of each metric, rebuilt from the attributes named like constructor arguments.

An argument stored under another name falls back to its default, or is missing, and the copy judges by a
configuration that nobody wrote. Here such an argument gets the value that was first passed, and later edits count.
"""

import copy
from functools import cache
from typing import Any

from deepeval_ext.live.measuring.copies import copier_of
from deepeval_ext.live.measuring.instrument import instrument
from deepeval_ext.metrics.objects import is_metric, metric_bases
from deepeval_ext.patching import Call, Patch, Seam


def _copy_metrics(call: Call) -> Any:
    metrics = call["metrics"]
    return [_copy(metric) if is_metric(metric) else call.proceed(metrics=[metric])[0] for metric in metrics]


def _copy(metric: Any) -> Any:
    instrument(type(metric))
    return copier_of(metric).copy()


def _copy_graph(call: Call) -> Any:
    """A DAG has a by-name copier of its own. It is shown each metric in a box that survives it."""
    dag = copy.copy(call["original_dag"])
    dag.root_nodes = _with_children(dag.root_nodes, _boxed, copy.copy, {})
    duplicate = call.proceed(original_dag=dag)
    _with_children(duplicate.root_nodes, lambda box: _copy(box.metric), lambda node: node, {})
    return duplicate


def _with_children(nodes: list[Any], change: Any, visit: Any, visited: dict[int, Any]) -> list[Any]:
    """Each node as `visit` gives it, down through the graph, with `change` applied to the metrics at its leaves."""
    for node in nodes:
        if id(node) not in visited and not is_metric(node):
            visited[id(node)] = new = visit(node)
            if getattr(node, "children", None):
                new.children = _with_children(node.children, change, visit, visited)
            if getattr(node, "child", None):
                [new.child] = _with_children([node.child], change, visit, visited)
    return [change(node) if is_metric(node) else visited[id(node)] for node in nodes]


def _boxed(metric: Any) -> Any:
    return _box_class(next(base for base in metric_bases if isinstance(metric, base)))(metric)


@cache
def _box_class(base: type) -> Any:
    return type("Box", (base,), {"__init__": lambda self, metric: setattr(self, "metric", metric)})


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
