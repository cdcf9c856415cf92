"""A GEval with `criteria` has its judge write the evaluation steps anew for every case.

So each case is judged by a rubric of its own, at twice the calls. Here the first case of an `evaluate()` or a loop has
them written, and the others wait for those.
"""

import asyncio
import copy
from collections.abc import Iterator
from concurrent import futures
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from deepeval_ext.live.context import current_batch
from deepeval_ext.live.measuring import judges
from deepeval_ext.patching import Call, Patch, Seam
from deepeval_ext.threads import running_loop

_SECONDS_TO_WAIT = 30


@dataclass
class _Rubric:
    judge: Any
    """Held, so that its ID is not used again."""
    steps: list[str] | None = None
    first_try: futures.Future[None] = field(default_factory=futures.Future)
    """If that fails or hangs, each case asks for itself, so that an outage is not met by one case at a time."""


class _Rubrics(dict[object, _Rubric]):
    """A batch's, by the very judge object and all that it is asked."""


@contextmanager
def _rubric_for(call: Call) -> Iterator[tuple[_Rubric, bool]]:
    """Also gives whether this is the first call for it."""
    metric, batch = call.instance, current_batch()
    asked = [type(metric), metric.criteria, metric.evaluation_params, getattr(metric, "evaluation_template", None)]
    key, new = (id(metric.model), repr([asked, call.args, call.kwargs])), _Rubric(metric.model)
    rubric = batch.state(_Rubrics).setdefault(key, new) if batch else new
    try:
        yield rubric, rubric is new
    finally:
        new.first_try.set_result(None)


def _generate_steps(call: Call) -> Any:
    if call.instance.evaluation_steps:
        return call.proceed()
    with _rubric_for(call) as (rubric, is_first):
        if not (is_first or running_loop()):
            futures.wait([rubric.first_try], _SECONDS_TO_WAIT)
        if rubric.steps is None:
            with judges.replayable_calls():
                steps = call.proceed()
            rubric.steps = rubric.steps or steps
        return copy.copy(rubric.steps)


async def _a_generate_steps(call: Call) -> Any:
    if call.instance.evaluation_steps:
        return await call.proceed()
    with _rubric_for(call) as (rubric, is_first):
        if not is_first:  # on a future, as polling would hang in a test that freezes the clock or mocks `sleep`
            await asyncio.wait([asyncio.wrap_future(rubric.first_try)], timeout=_SECONDS_TO_WAIT)
        if rubric.steps is None:
            with judges.replayable_calls():
                steps = await call.proceed()
            rubric.steps = rubric.steps or steps
        return copy.copy(rubric.steps)


PATCH = Patch(
    name="one_rubric",
    purpose="A GEval judges all the cases of an `evaluate()` by the same steps, which are written once",
    seams=tuple(
        Seam(f"{metric}.{method}_evaluation_steps", wrapper, within="metrics", since=since)
        for metric, since in (("GEval", "0"), ("ConversationalGEval", "0"), ("ArenaGEval", "3.9.7"))
        for method, wrapper in (("_generate", _generate_steps), ("_a_generate", _a_generate_steps))
    ),
    needs=("measurements",),
)
