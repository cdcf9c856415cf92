"""The spans of all traces are measured at once, with the very metric objects that `@observe` was given.

Every span then reports whichever score was written last. Here each span, and each trace, gets its own copies.
"""

from typing import Any

from deepeval_ext.metrics.objects import is_metric
from deepeval_ext.metrics.record import record_of
from deepeval_ext.patching import Args, Kwargs, Patch, Seam, argument, find

_SPAN_EXECUTORS = ("_a_execute_span_test_case", "a_execute_span_test_case")


def _with_own_metrics(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    span = argument(wrapped, args, kwargs, "span")
    holder, copy_metrics = span or argument(wrapped, args, kwargs, "trace"), find("copy_metrics", "metrics.utils")
    if holder.metrics and all(map(is_metric, holder.metrics)):
        # DeepEval has copied those that were given to `evals_iterator`, and goes on to read those copies.
        holder.metrics = [m if not span and record_of(m).origin else copy_metrics([m])[0] for m in holder.metrics]
    return wrapped(*args, **kwargs)


PATCH = Patch(
    name="span_metrics",
    purpose="Spans that are measured at the same time keep their own scores",
    seams=(
        Seam(_SPAN_EXECUTORS[0], _with_own_metrics, takes=("span",), formerly=_SPAN_EXECUTORS[1:], since="2.9.7"),
        Seam("_a_execute_trace_test_case", _with_own_metrics, takes=("trace",), since="3.9.7"),
    ),
    needs=("copying",),
)
