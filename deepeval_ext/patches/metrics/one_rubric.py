"""A GEval with `criteria` has its judge write the evaluation steps anew for every case.

So each case is judged by a rubric of its own, at twice the calls. Here the first case of an `evaluate()` or a loop has
them written, and the others wait for those.
"""

import copy
import time
from dataclasses import dataclass
from functools import partial
from typing import Any

from deepeval_ext.calls.waiting import Waiter
from deepeval_ext.live.context import current_batch
from deepeval_ext.live.measuring import judges
from deepeval_ext.patching import Call, Patch, Seam
from deepeval_ext.patching.twins import for_a_sync_function

_SECONDS_TO_WAIT = 30


@dataclass
class _Rubric:
    judge: Any
    """Held, so that its ID is not used again."""
    wait_until: float
    """For the first try. If that fails or hangs, each case asks for itself, so that all meet an outage at once."""
    steps: list[str] | None = None


class _Rubrics(dict[object, _Rubric]):
    """A batch's, by the very judge object and all that it is asked."""


async def _generate_steps(call: Call, is_async: bool = True) -> Any:
    metric, batch = call.instance, current_batch()
    if metric.evaluation_steps:
        return await call.proceed()
    asked = [type(metric), metric.criteria, metric.evaluation_params, getattr(metric, "evaluation_template", None)]
    key = id(metric.model), repr([asked, call.args, call.kwargs])
    new = _Rubric(metric.model, wait_until=time.monotonic() + _SECONDS_TO_WAIT)
    rubric = batch.state(_Rubrics).setdefault(key, new) if batch else new
    if rubric.steps is not None:
        return copy.copy(rubric.steps)
    try:
        with judges.replayable_calls() as caller:
            if rubric is not new and (waiter := Waiter(caller, is_async)).can_wait_for_others:
                await waiter.for_others(lambda: time.monotonic() > rubric.wait_until)
            steps = await call.proceed() if rubric.steps is None else rubric.steps
        rubric.steps = rubric.steps or steps
        return copy.copy(rubric.steps)
    finally:
        new.wait_until = 0


_generate_steps_in_sync_code = for_a_sync_function(partial(_generate_steps, is_async=False))

PATCH = Patch(
    name="one_rubric",
    purpose="A GEval judges all the cases of an `evaluate()` by the same steps, which are written once",
    seams=tuple(
        Seam(f"{metric}.{method}_evaluation_steps", wrapper, within="metrics", since=since)
        for metric, since in (("GEval", "0"), ("ConversationalGEval", "0"), ("ArenaGEval", "3.9.7"))
        for method, wrapper in (("_generate", _generate_steps_in_sync_code), ("_a_generate", _generate_steps))
    ),
    needs=("measurements",),
)
