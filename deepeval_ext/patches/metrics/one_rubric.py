"""A GEval with `criteria` has its judge write the evaluation steps anew for every case.

So each case is judged by a rubric of its own, at twice the calls. Here the like GEvals of a run share the first.
"""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from deepeval_ext.live import replaying, runs
from deepeval_ext.live.context import current_measurement
from deepeval_ext.patching import Args, Kwargs, Patch, Seam


def _shared(metric: Any) -> AbstractContextManager[None]:
    measurement = current_measurement()
    if measurement and not metric.evaluation_steps and runs.is_in_a_run():
        return replaying.writing_a_rubric(measurement)
    return nullcontext()


def _generate_steps(wrapped: Any, metric: Any, args: Args, kwargs: Kwargs) -> Any:
    with _shared(metric):
        return wrapped(*args, **kwargs)


async def _a_generate_steps(wrapped: Any, metric: Any, args: Args, kwargs: Kwargs) -> Any:
    with _shared(metric):
        return await wrapped(*args, **kwargs)


PATCH = Patch(
    name="one_rubric",
    purpose="All like GEvals of a run judge by the same steps, which are written once",
    seams=tuple(
        Seam(f"{metric}.{method}_evaluation_steps", wrapper, within="metrics")
        for metric in ("GEval", "ConversationalGEval")
        for method, wrapper in (("_generate", _generate_steps), ("_a_generate", _a_generate_steps))
    ),
    needs=("judge_calls",),
)
