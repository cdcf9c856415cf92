"""One question to a judge, through however many requests it takes. It does no I/O, so sync and async share it."""

from typing import Any

from langchain_core.messages import AIMessage
from pydantic import BaseModel

from deepeval_ext.judge import pricing
from deepeval_ext.judge.errors import JudgeError
from deepeval_ext.judge.replies import BadReply, check_finished, message_in, parse, text_of
from deepeval_ext.live.context import report
from deepeval_ext.metrics.usage import JudgeCall


class Question:
    def __init__(
        self, prompt: str, schema: type[BaseModel] | None, provider: str, model: str, max_attempts: int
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
            self._report(prompt, text, message, problem)

    def fail(self, error: BaseException) -> None:
        """Raise for a request that raised. Whether to try the transport again was the client's decision."""
        if message := message_in(error):
            return self.receive(message)
        problem = f"{type(error).__name__}: {error}"
        report(JudgeCall(self._model, self.prompt, problem=problem))
        if isinstance(error, TypeError | AttributeError):  # which DeepEval would swallow
            raise JudgeError(f"The request to {self._model} failed with {problem}") from error
        raise error

    def _report(self, prompt: str, text: str, message: AIMessage, problem: str | None) -> None:
        usage = message.usage_metadata
        if usage is None:
            return report(JudgeCall(self._model, prompt, text, problem=problem))
        # The reply names the model behind an alias or an Azure deployment.
        served = message.response_metadata.get("model_name") or self._model
        cost = pricing.cost(self._provider, served, usage)
        if cost is None and served != self._model:
            cost = pricing.cost(self._provider, self._model, usage)
        report(JudgeCall(self._model, prompt, text, usage["input_tokens"], pricing.output_tokens(usage), cost, problem))
