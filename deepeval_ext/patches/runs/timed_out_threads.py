"""In a sync run, DeepEval gives each case a thread and, at the timeout, walks away from it.

The thread goes on to write its score to the metric, and its result into the next case. Here it is ended as soon as
its metric returns, and until then later cases measure on a copy of that metric.
"""

from typing import Any

from deepeval_ext.live import timeouts
from deepeval_ext.live.context import current_case
from deepeval_ext.patching import Args, Kwargs, Patch, Seam, argument, is_applied


def _run_sync_with_timeout(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    __tracebackhide__ = True
    try:
        if is_applied("quota_waits") and (
            deadline := timeouts.deadline_in(argument(wrapped, args, kwargs, "timeout_seconds"))
        ):
            return timeouts.outwait(lambda work: wrapped(work, *args[1:], **kwargs), args[0], deadline)
        return wrapped(*args, **kwargs)
    except BaseException as error:
        if case := current_case():  # DeepEval started the thread in a copy of this context
            case.abandoned_for = error
        raise


RUN_SYNC_WITH_TIMEOUT = Seam("run_sync_with_timeout", _run_sync_with_timeout, within="evaluate", since="3.9.7")
PATCH = Patch(
    name="timed_out_threads",
    purpose="A case that timed out in a sync run cannot write to the next one",
    seams=(RUN_SYNC_WITH_TIMEOUT,),
    needs=("measurements",),
)
