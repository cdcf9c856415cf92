"""In a sync run, DeepEval gives each case a thread and, at the timeout, walks away from it.

The thread goes on to write its score to the metric, and its result into the next case. Here it is ended as soon as
its metric returns, and until then later cases measure on a copy of that metric.
"""

from typing import Any

from deepeval_ext.live.context import current_case
from deepeval_ext.patching import Call, Patch, Seam


def _run_sync_with_timeout(call: Call) -> Any:
    __tracebackhide__ = True
    try:
        return call.proceed()
    except BaseException as error:
        # DeepEval started the thread in a copy of this context.
        if case := current_case():
            case.abandoned_for = error
        raise


PATCH = Patch(
    name="timed_out_threads",
    purpose="A case that timed out in a sync run cannot write to the next one",
    seams=(Seam("run_sync_with_timeout", _run_sync_with_timeout, within="evaluate", since="3.9.7"),),
    needs=("measurements",),
)
