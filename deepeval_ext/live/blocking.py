"""Noticing a metric whose `a_measure` waits without yielding, so that the whole run waits with it."""

import time
from collections.abc import Awaitable, Generator
from types import coroutine
from typing import Any

from deepeval_ext.live.context import Batch
from deepeval_ext.notices import tell_once

_SECONDS_WORTH_TELLING = 1
_SHORTEST_WAIT = 0.02
"""Less than this may be the system running something else."""


@coroutine
def timed(work: Awaitable[Any], batch: Batch, name: str) -> Generator[Any, Any, Any]:
    """Await `work`, and add up the time in which it held the event loop without using the processor."""
    __tracebackhide__ = True
    steps = work.__await__() if hasattr(work, "__await__") else iter(work)  # type: ignore[call-overload]
    resume, sent = steps.send, None
    while True:
        idle_before = time.perf_counter() - time.process_time()
        try:
            yielded = resume(sent)
        except StopIteration as end:
            return end.value
        finally:
            if (waited := time.perf_counter() - time.process_time() - idle_before) > _SHORTEST_WAIT:
                batch.seconds_blocked[name] += waited
        try:
            resume, sent = steps.send, (yield yielded)
        except BaseException as error:
            resume, sent = steps.throw, error


def tell_of_blockers(batch: Batch) -> None:
    if batch.is_assertion and len(batch.metrics or ()) < 2:
        return  # nothing else was waiting
    blockers = {name: seconds for name, seconds in batch.seconds_blocked.items() if seconds >= _SECONDS_WORTH_TELLING}
    for name, seconds in blockers.items():
        tell_once(
            f"{name} held up the run for {seconds:.1f} s, because its a_measure waits without `await`. "
            "Derive it from deepeval_ext.Metric and write only `measure`, which then runs in a thread",
            topic=name,
        )
