"""The spans of all traces are measured at once, with the very metric objects that `@observe` was given.

Every span then reports whichever score was written last. Here each span, and each trace, gets its own copies.
"""

from functools import partial
from typing import Any

from deepeval_ext.metrics.objects import is_metric
from deepeval_ext.metrics.record import record_of
from deepeval_ext.patching import Call, Patch, Seam, Symbol

_COPY_METRICS = Symbol("copy_metrics", "metrics.utils")


def _with_own_metrics(kind: str, call: Call) -> Any:
    holder = call[kind]
    if holder.metrics and all(map(is_metric, holder.metrics)):
        # DeepEval has copied those that were given to `evals_iterator`, and goes on to read those copies.
        holder.metrics = [
            metric if kind == "trace" and record_of(metric).is_copy else _COPY_METRICS.value([metric])[0]
            for metric in holder.metrics
        ]
    return call.proceed()


PATCH = Patch(
    name="span_metrics",
    purpose="Spans that are measured at the same time keep their own scores",
    seams=(
        Seam(
            "_a_execute_span_test_case",
            partial(_with_own_metrics, "span"),
            takes=("span",),
            formerly=("a_execute_span_test_case",),
            since="2.9.7",
        ),
        Seam("_a_execute_trace_test_case", partial(_with_own_metrics, "trace"), takes=("trace",), since="3.9.7"),
    ),
    uses=(_COPY_METRICS,),
    needs=("copying",),
)
