"""A DAG rebuilds a GEval at one of its leaves from its name, its params and either its criteria or its steps.

Its rubric, strict mode and template are lost, so it judges by another standard than it does alone. Here the leaf is
copied like any other metric. Its judge is still the DAG's.

4.3.7 makes a proper copy by itself. Releases before 4 have the fault too, but no function in which to mend it.
"""

from typing import Any

from deepeval_ext.live.measuring.copies import copier_of
from deepeval_ext.metrics.record import record_of
from deepeval_ext.patching import Call, Patch, Seam

_FROM_THE_DAG = ("model", "using_native_model", "evaluation_model", "verbose_mode")
_AUDIO_JUDGE = ("_audio_model", "_using_native_audio_model")


def _copy_the_leaf(call: Call) -> Any:
    node = call.instance
    rebuilt = call.proceed()
    if record_of(rebuilt).is_copy:  # DeepEval made a proper copy
        return rebuilt
    leaf = copier_of(node.child).copy()
    has_one_judge = getattr(leaf, "_audio_model", None) is leaf.model
    for name in _FROM_THE_DAG + _AUDIO_JUDGE * has_one_judge:
        setattr(leaf, name, getattr(rebuilt, name))
    return leaf


PATCH = Patch(
    name="dag_leaves",
    purpose="A GEval inside a DAG keeps its rubric and strict mode",
    seams=tuple(
        Seam(f"{node}._build_child_metric", _copy_the_leaf, within="metrics", since="4.3.1")
        for node in ("VerdictNode", "ConversationalVerdictNode")
    ),
    needs=("copying",),
)
