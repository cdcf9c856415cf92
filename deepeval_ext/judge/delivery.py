"""Getting one question answered: each request in its turn, within the budget, and only while it is still wanted."""

import time
from asyncio import CancelledError
from threading import Event

from langchain_core.language_models import BaseChatModel

from deepeval_ext.judge.pace import LONGEST_WAIT, Turn, pace_of
from deepeval_ext.judge.pricing import has_price
from deepeval_ext.judge.provider import quota_of
from deepeval_ext.judge.question import Question
from deepeval_ext.judge.quota import refusal_in
from deepeval_ext.judge.sending import Client, send
from deepeval_ext.judge.waiting import take_part_in_waits
from deepeval_ext.live import context, runs, spending
from deepeval_ext.metrics.errors import JudgeError
from deepeval_ext.notices import tell_once

_MOST_REFUSALS = 30
"""Of one question, while others are served: it may be larger than the quota."""
_LONGEST_QUOTE = 500


class Delivery:
    def __init__(self, question: Question, client: Client, chat_model: BaseChatModel, cap: int | None) -> None:
        self.cancelled = Event()
        self._question = question
        self._client = client
        self._chat_model = chat_model
        self._cap = cap
        self._quota = quota_of(chat_model, question.model)
        self._pace = pace_of(self._quota)
        self._refusals = 0

    def run(self) -> object:
        """Blocks until there is an answer."""
        take_part_in_waits(self._chat_model)
        batch = context.current_batch()
        if asking := context.current_asking():
            asking.before_request = self._check
        while self._question.answer is None:
            turn = self._pace.wait_for_turn(self._cap, self._check, batch.excuse if batch else lambda since: None)
            try:
                self._request(turn)
            finally:
                self._pace.end(turn)  # after the reply is billed, so that the next request knows what is left
        return self._question.answer

    def _request(self, turn: Turn) -> None:
        question = self._question
        try:
            self._check()
            message = send(self._client, question.prompt, question.audio)
        except JudgeError:
            raise
        except Exception as error:
            self._refusals += 1
            if not (refusal := refusal_in(error)) or self._refusals > _MOST_REFUSALS:
                question.fail(error)
            elif refusal.is_final or not self._pace.refuse(turn, refusal.seconds):
                raise self._out_of_quota(refusal.text) from error
        else:
            question.receive(message)

    def _out_of_quota(self, said: str) -> JudgeError:
        problem = (
            f"The quota of {self._question.model} is used up, and will not be back within {LONGEST_WAIT // 60} minutes"
        )
        message = f"{problem}. Raise it, or run again later. The provider said: {said[:_LONGEST_QUOTE]}"
        if runs.is_in_a_run():
            runs.current_judging().out_of_quota[self._quota] = time.monotonic() + LONGEST_WAIT, message
            tell_once(f"{problem}, so the run stopped asking it")
        return JudgeError(message)

    def _check(self) -> None:
        if self.cancelled.is_set() or _has_timed_out():
            raise JudgeError("The request was not sent, because its caller had stopped waiting for it.")
        until, message = runs.current_judging().out_of_quota.get(self._quota, (0, ""))
        if time.monotonic() < until:
            raise JudgeError(message)
        spending.check(self._question.model, lambda: has_price(self._question.provider, self._question.model))


def _has_timed_out() -> bool:
    """A metric's thread cannot be cancelled, so it runs on after DeepEval has given its case up."""
    measurement = context.current_measurement()
    return any(
        (each.case and each.case.abandoned_for) or isinstance(each.error, CancelledError)
        for each in (measurement.and_outer() if measurement else ())
    )
