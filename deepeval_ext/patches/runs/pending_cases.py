"""When an async run raises, DeepEval leaves its other cases scheduled on the event loop that it reuses.

They then run, at the judge's price, inside the next test, and land in its results. Here they are cancelled.
"""

import asyncio
from typing import Any

from deepeval_ext.live.context import current_batch
from deepeval_ext.patching import Call, OverridingProxy, Patch, Seam
from deepeval_ext.stock import is_deepevals

_SECONDS_TO_STOP = 5


def _get_loop(call: Call) -> Any:
    loop = call.proceed()
    earlier = asyncio.all_tasks(loop)

    def run_until_complete(future: Any) -> Any:
        __tracebackhide__ = True
        try:
            return loop.run_until_complete(future)
        except BaseException as error:
            if pending := [task for task in asyncio.all_tasks(loop) - earlier if _is_deepevals(task)]:
                _cancel(loop, pending, error)
            raise

    return OverridingProxy(loop, run_until_complete=run_until_complete)


def _is_deepevals(task: asyncio.Task[Any]) -> bool:
    frame = getattr(task.get_coro(), "cr_frame", None)
    module = frame.f_globals.get("__name__", "") if frame else ""
    return is_deepevals(module) or module.startswith("deepeval_ext.")


def _cancel(loop: asyncio.AbstractEventLoop, tasks: list[asyncio.Task[Any]], cause: BaseException) -> None:
    for task in tasks:
        task.cancel()
    stopped = loop.create_task(asyncio.wait([asyncio.gather(*tasks, return_exceptions=True)], timeout=_SECONDS_TO_STOP))
    if batch := current_batch():
        batch.is_stopping = True
    while not stopped.done():
        try:
            loop.run_until_complete(stopped)
        except BaseException as error:
            if error is not cause:  # Ctrl-C leaves the loop once more for each task that it passes through
                raise


PATCH = Patch(
    name="pending_cases",
    purpose="When a run raises, its remaining cases are cancelled, not run inside the next test",
    seams=(
        Seam("get_or_create_event_loop", _get_loop, within="evaluate"),
        Seam("get_or_create_event_loop", _get_loop, within="dataset.dataset", since="3.9.7"),
    ),
)
