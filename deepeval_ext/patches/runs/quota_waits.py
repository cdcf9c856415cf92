"""A case's timeout keeps running while its judge waits, as the provider told it to, for a quota to come back.

So a slow quota turns sound cases into errors. Here the timeouts of a batch stand still for as long as that wait lasts.
"""

from typing import Any

from deepeval_ext.live import timeouts
from deepeval_ext.live.context import current_batch
from deepeval_ext.patches.runs.timed_out_threads import RUN_SYNC_WITH_TIMEOUT
from deepeval_ext.patching import Args, Kwargs, Patch, Seam, find


def _await_with_outer_deadline(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    deadline = timeouts.deadline_in(kwargs.get("timeout"))
    if not deadline or find("get_settings", "config.settings")().DEEPEVAL_DISABLE_TIMEOUTS:
        return wrapped(*args, **kwargs)
    return timeouts.wait_for(wrapped(*args, **kwargs | {"timeout": None}), deadline)


def _remaining_budget(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    """DeepEval's own model classes would refuse to start once the deadline that they were told of has passed."""
    batch = current_batch()
    return None if batch and batch.seconds_excused else wrapped(*args, **kwargs)


PATCH = Patch(
    name="quota_waits",
    purpose="Waiting for a judge's quota does not use up a case's timeout",
    seams=(
        Seam("_await_with_outer_deadline", _await_with_outer_deadline, ("timeout",), within="evaluate", since="3.9.7"),
        Seam("_remaining_budget", _remaining_budget, within="models.retry_policy", since="3.9.7"),
        RUN_SYNC_WITH_TIMEOUT,
    ),
    needs=("timed_out_threads",),
)
