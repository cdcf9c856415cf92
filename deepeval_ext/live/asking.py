"""One question to a judge of any class: replayed if it can be, and otherwise sent."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Protocol

from deepeval_ext.cache import judges
from deepeval_ext.cache.questions import question_key
from deepeval_ext.live import context, replaying, runs
from deepeval_ext.live.context import Asking, Measurement
from deepeval_ext.live.spending import OverBudget
from deepeval_ext.metrics.objects import ABSENT

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LOOKS = 0.01


class Replayable(Protocol):
    """A question, as the cache needs to know it."""

    def parts(self) -> list[Any]:
        """All that is sent."""

    def dump(self, reply: Any) -> Any:
        """The reply as JSON, or None if it cannot be kept."""

    def load(self, data: Any) -> Any:
        """The reply again. Raises if it no longer fits the question."""


def ask(judge: Any, question: Replayable, send: Callable[[], Any]) -> Any:
    __tracebackhide__ = True
    with _exchange(judge, question) as exchange:
        # Blocking an event loop could block the very request that is waited for.
        while exchange.is_awaited() and not asyncio._get_running_loop():
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        reply = exchange.replay()
        if reply is ABSENT:
            with exchange.sending():
                reply = exchange.receive(send())
        return reply


async def a_ask(judge: Any, question: Replayable, send: Callable[[], Awaitable[Any]]) -> Any:
    __tracebackhide__ = True
    with _exchange(judge, question) as exchange:
        while exchange.is_awaited():
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
        reply = exchange.replay()
        if reply is ABSENT:
            try:
                with exchange.sending():
                    reply = exchange.receive(await send())
            except OverBudget:
                # The error may end the batch, so the requests that are being paid for get to finish first.
                while exchange.judging.requests_in_flight and not exchange.asking.outer and exchange.batch:
                    await asyncio.sleep(10 * _SECONDS_BETWEEN_LOOKS)
                raise
        return reply


class _Exchange:
    def __init__(self, question: Replayable, asking: Asking, measurement: Measurement | None) -> None:
        self.asking = asking
        self.judging = runs.current_judging()
        self.batch = context.current_batch()
        self.slot: replaying.Slot | None = None
        self.has_sent = False
        self._question = question
        self._measurements = list(measurement.and_outer()) if measurement and not asking.outer else []
        for each in self._measurements:
            each.has_asked = True

    def is_awaited(self) -> bool:
        return bool(self.slot and self.slot.is_awaited())

    def replay(self) -> Any:
        reply = self._load()
        if reply is not ABSENT and self.slot and self.slot.entry:
            self.judging.count({"replayed": 1, "saved": self.slot.entry["cost"] or 0})
            for measurement in self._measurements:
                measurement.replayed += 1
        return reply

    def _load(self) -> Any:
        if not (self.slot and self.slot.entry):
            return ABSENT
        try:
            return self._question.load(self.slot.entry["reply"])
        except Exception as error:  # the schema's validators have changed
            log.debug("The reply to %s no longer fits: %r", self.slot.key, error)
            self.slot.discard()
            return ABSENT

    @contextmanager
    def sending(self) -> Iterator[None]:
        __tracebackhide__ = True
        self.has_sent = True
        if self.slot:
            log.debug("Nothing is stored for %s", self.slot.key)
        with self.judging.turn:
            self.judging.requests_in_flight += 1
        try:
            yield
        finally:
            with self.judging.turn:
                self.judging.requests_in_flight -= 1

    def receive(self, reply: Any) -> Any:
        for measurement in self._measurements:
            measurement.sent += 1
        costs = [cost for cost in self.asking.costs if cost is not None]
        if not self.slot or self.slot.fill(self._question.dump(reply), sum(costs)):
            return reply
        return reply if (first := self._load()) is ABSENT else first  # or the next run could not follow this one


@contextmanager
def _exchange(judge: Any, question: Replayable) -> Iterator[_Exchange]:
    __tracebackhide__ = True
    measurement, asking = context.current_measurement(), Asking()
    exchange = _Exchange(question, asking, measurement)
    if not measurement and not asking.outer:
        context.note_stray_question()
    with ExitStack() as steps:
        replies = None
        if not asking.outer:  # a judge that asks another is cached as a whole
            replies = replaying.replies_of(measurement) if measurement and not measurement.is_finished else None
            rubric = measurement.rubric if measurement else None
            is_kept = replies and (replies.reads or rubric is not None)
            # A judge is watched from its first call on if workers have to agree on which it is.
            if is_kept or judges.is_watched(judge) or exchange.judging.ledger.path:
                identity = steps.enter_context(judges.watching(judge, lambda: exchange.has_sent))
                if replies and is_kept and (key := question_key(question.parts())):
                    if replies.reads and not identity.is_lasting:
                        replaying.tell_of_an_unreadable(judge)
                    if identity.is_lasting or rubric is not None:
                        exchange.slot = replies.slot(identity, key, rubric)
                        steps.callback(exchange.slot.release)
        try:
            with context.inside(asking):
                yield exchange
        except Exception as error:
            if replies and replies.reads:
                replies.failures.append(error)
            raise
