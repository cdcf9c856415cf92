"""One question to a judge, through however many requests it takes. It does no I/O."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage
from pydantic import BaseModel

from deepeval_ext.judge.parsing import parse
from deepeval_ext.judge.pricing import bill_for
from deepeval_ext.judge.provider import Provider
from deepeval_ext.judge.replies import BadReply, check_finished, message_in, text_of
from deepeval_ext.live import spending
from deepeval_ext.live.context import report
from deepeval_ext.metrics.errors import JudgeError
from deepeval_ext.metrics.usage import JudgeCall


class Question:
    def __init__(
        self,
        prompt: str,
        schema: type[BaseModel] | None,
        audio: Sequence[Any],
        provider: Provider,
        model: str,
        max_attempts: int,
    ) -> None:
        self.prompt = prompt
        """What to send next."""
        self.audio = audio
        self.answer: Any = None
        self._text = ""
        self._first_prompt = prompt
        self._schema = schema
        self.provider = provider
        self.model = model
        self._max_attempts = max_attempts
        self._attempts = 0

    def receive(self, message: AIMessage) -> None:
        """Set `answer`, or `prompt` for another attempt, or raise `JudgeError`."""
        self._attempts += 1
        self._text = text = text_of(message)
        problem = None
        prompt = self.prompt
        try:
            check_finished(message, text)
            self.answer = self._read(text)
        except BadReply as bad:
            problem = bad.problem
            if not bad.may_recover or self._attempts >= self._max_attempts:
                tries = f" in {self._attempts} attempts" if self._attempts > 1 else ""
                raise JudgeError(f"{self.model} gave no usable reply{tries}: {problem}. {bad.cure}") from None
            # At temperature 0, or behind LangChain's cache, the same prompt would get the same reply.
            self.prompt = f"{self._first_prompt}\n\nAttempt {self._attempts} failed: {problem}. Answer again, in full."
        finally:
            bill = bill_for(message, self.provider, self.model)
            report(JudgeCall(self.model, prompt, text, *bill, problem))
            # A prompt that was blocked has no usage, and says nothing about the model's price.
            spending.record(self.model, 0 if problem and bill.input_tokens is None else bill.cost)

    def fail(self, error: BaseException) -> None:
        """Raise for a request that raised. Whether to try the transport again was the client's decision."""
        if message := message_in(error):
            return self.receive(message)
        problem = f"{type(error).__name__}: {error}"
        report(JudgeCall(self.model, self.prompt, problem=problem))
        if isinstance(error, TypeError | AttributeError):  # which DeepEval would swallow
            raise JudgeError(f"The request to {self.model} failed with {problem}") from error
        raise error

    def parts(self) -> list[Any]:
        return [self._first_prompt, self._schema, *self.audio]

    def dump(self, reply: Any) -> str:
        """The judge's own text, so that the reply model's validators run anew each time."""
        return self._text

    def load(self, data: str) -> Any:
        answer = self._read(data)
        report(JudgeCall(self.model, self._first_prompt, data, 0, 0, 0.0))
        return answer

    def _read(self, text: str) -> Any:
        return parse(text, self._schema) if self._schema else text
