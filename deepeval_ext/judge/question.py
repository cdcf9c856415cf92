"""One question to a judge, through however many attempts it takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from deepeval_ext.calls.caller import Caller
from deepeval_ext.errors import NoScoreError
from deepeval_ext.judge.delivery import Delivery
from deepeval_ext.judge.parsing import parse
from deepeval_ext.judge.replies import BadReply, check_finished, text_of


@dataclass
class Question:
    prompt: str
    schema: type[BaseModel] | None
    audio: Sequence[Any]
    delivery: Delivery
    max_attempts: int

    def ask(self, caller: Caller) -> Any:
        """Blocks until there is a usable answer, or raises `NoScoreError`."""
        __tracebackhide__ = True
        prompt, attempt = self.prompt, 1
        while True:
            message = self.delivery.deliver(caller, prompt, self.audio)
            text = text_of(message)
            try:
                check_finished(message, text)
                return parse(text, self.schema) if self.schema else text
            except BadReply as bad:
                caller.calls[-1].problem = bad.problem
                if not bad.may_recover or attempt >= self.max_attempts:
                    tries = f" in {attempt} attempts" if attempt > 1 else ""
                    model = self.delivery.model
                    raise NoScoreError(f"{model} gave no usable reply{tries}: {bad.problem}. {bad.cure}") from None
                # At temperature 0, or behind a cache, the same prompt would get the same reply.
                prompt = f"{self.prompt}\n\nAttempt {attempt} failed: {bad.problem}. Answer again, in full."
                attempt += 1
