"""One question to a judge, through however many requests it takes. It does no I/O, so sync and async share it."""

from typing import Any

from langchain_core.messages import AIMessage
from pydantic import BaseModel

from deepeval_ext.judge.errors import JudgeError
from deepeval_ext.judge.parsing import parse
from deepeval_ext.judge.pricing import bill_for
from deepeval_ext.judge.provider import Provider
from deepeval_ext.judge.replies import BadReply, check_finished, message_in, text_of
from deepeval_ext.live.context import report
from deepeval_ext.metrics.usage import JudgeCall


class Question:
    def __init__(
        self, prompt: str, schema: type[BaseModel] | None, provider: Provider, model: str, max_attempts: int
    ) -> None:
        self.prompt = prompt
        """What to send next."""
        self.answer: Any = None
        self._first_prompt = prompt
        self._schema = schema
        self._provider = provider
        self._model = model
        self._max_attempts = max_attempts
        self._attempts = 0

    def receive(self, message: AIMessage) -> None:
        """Set `answer`, or `prompt` for another attempt, or raise `JudgeError`."""
        self._attempts += 1
        text = text_of(message)
        problem = None
        prompt = self.prompt
        try:
            check_finished(message, text)
            self.answer = parse(text, self._schema) if self._schema else text
        except BadReply as bad:
            problem = bad.problem
            if not bad.may_recover or self._attempts >= self._max_attempts:
                tries = f" in {self._attempts} attempts" if self._attempts > 1 else ""
                raise JudgeError(f"{self._model} gave no usable reply{tries}: {problem}. {bad.cure}") from None
            # At temperature 0, or behind LangChain's cache, the same prompt would get the same reply.
            self.prompt = f"{self._first_prompt}\n\nAttempt {self._attempts} failed: {problem}. Answer again, in full."
        finally:
            report(JudgeCall(self._model, prompt, text, *bill_for(message, self._provider, self._model), problem))

    def fail(self, error: BaseException) -> None:
        """Raise for a request that raised. Whether to try the transport again was the client's decision."""
        if message := message_in(error):
            return self.receive(message)
        problem = f"{type(error).__name__}: {error}"
        report(JudgeCall(self._model, self.prompt, problem=problem))
        if isinstance(error, TypeError | AttributeError):  # which DeepEval would swallow
            raise JudgeError(f"The request to {self._model} failed with {problem}") from error
        raise error
