"""Before 4.3.7, DeepEval's executors take any `BaseMetric` to be for single turns alone.

A metric of both kinds, as `JudgeMetric` is, is accepted for a conversation and then never run on it. Here, in a batch
of conversations, the executors do not see it as a `BaseMetric`. A batch never holds both kinds of case.
"""

import inspect
import sys
from contextlib import ExitStack
from typing import Any

from deepeval_ext.live.context import current_batch
from deepeval_ext.patching import Patch, Symbol, replace_attribute

_EXECUTORS = (Symbol("execute_test_cases", "evaluate"), Symbol("a_execute_test_cases", "evaluate"))


def _base_metric_for(module: Any) -> type:
    """The executors sort their metrics inline, with no function to wrap, so it is `isinstance` that is answered."""
    base_metric = module.BaseMetric

    class ByKindOfCase(type):
        def __instancecheck__(cls, metric: Any) -> bool:
            batch = current_batch()
            if batch and batch.has_conversations and isinstance(metric, module.BaseConversationalMetric):
                return False
            return isinstance(metric, base_metric)

    return ByKindOfCase("BaseMetric", (), {})


def _setup(undo: ExitStack) -> None:
    executors = [inspect.unwrap(executor.value) for executor in _EXECUTORS]
    for module in {sys.modules[executor.__module__] for executor in executors}:
        replace_attribute(undo, module, "BaseMetric", _base_metric_for(module))


PATCH = Patch(
    name="conversations",
    purpose="A metric for both single turns and conversations is run on conversations too",
    setup=_setup,
    uses=_EXECUTORS,
    until="4.3.6",
    needs=("measurements",),
)
