"""A metric made of a prompt and a reply model."""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any

from deepeval.errors import MissingTestCaseParamsError
from deepeval.metrics import BaseConversationalMetric, BaseMetric
from deepeval.metrics.utils import initialize_model
from deepeval.models import DeepEvalBaseLLM
from deepeval.test_case import ConversationalTestCase, LLMTestCase
from langchain_core.language_models import BaseChatModel
from pydantic import BaseModel

from deepeval_ext.asking import RefusedReply, until_accepted, with_correction
from deepeval_ext.authoring import decide_by_threshold
from deepeval_ext.judge.model import LangChainModel
from deepeval_ext.judge.parsing import parse
from deepeval_ext.judge.prompts import fill, placeholders, shown_turns
from deepeval_ext.judge.replies import BadReply
from deepeval_ext.judge.scales import scale_instruction, scale_of
from deepeval_ext.judge.schemas import schema_instruction
from deepeval_ext.live.context import current_measurement
from deepeval_ext.threads import as_async, run_coroutine_inline

Judge = DeepEvalBaseLLM | BaseChatModel | str | None
AnyCase = LLMTestCase | ConversationalTestCase


class JudgeMetric(BaseMetric, BaseConversationalMetric):  # type: ignore[misc, no-untyped-call]
    """Asks a judge one question about a test case, which may be a conversation.

    A subclass may give `name`, `prompt` and `reply` as class attributes instead.

    Args:
        name: The metric's name in the results.
        prompt: The question. `{actual_output}`, `{turns}` and the like stand for a field of the test case or, if it
            has none of that name, an attribute of the metric.
        reply: A pydantic model with a `score`, from 0 to 1 unless its `ge` and `le` say otherwise. Its `reason`
            becomes the metric's, and its other fields go to `extra`.
        model: A `LangChainModel`, a LangChain chat model, or whatever DeepEval's own metrics take.
        threshold: The lowest passing score, from 0 to 1.
    """

    name: str
    prompt: str
    reply: type[BaseModel]
    turn_details: Sequence[str] = (
        "retrieval_context",
        "tools_called",
        "mcp_tools_called",
        "mcp_resources_called",
        "mcp_prompts_called",
    )
    """The fields of a turn that `{turns}` shows beside its role and content."""
    include_reason = True
    verbose_mode = False

    if TYPE_CHECKING:  # DeepEval's has no annotations, which a strict check would hold against every subclass

        def __init_subclass__(cls, **kwargs: Any) -> None: ...

    def __init__(
        self,
        *,
        name: str | None = None,
        prompt: str | None = None,
        reply: type[BaseModel] | None = None,
        model: Judge = None,
        threshold: float | None = 0.5,
    ) -> None:
        # Only what was given is set, or DeepEval's own copying would pass it to a subclass that does not take it.
        for attribute, value in {"name": name, "prompt": prompt, "reply": reply}.items():
            if value is not None:
                setattr(self, attribute, value)
        self._check_definition()
        if threshold is not None and not 0 <= threshold <= 1:
            raise ValueError(
                f"{self.__name__} reports scores from 0 to 1, whatever the scale of its reply, "
                f"so its threshold must lie in that range too, not at {threshold}."
            )
        self.threshold = threshold
        self.model, self.using_native_model = initialize_model(
            LangChainModel(model) if isinstance(model, BaseChatModel) else model
        )
        assert self.model is not None
        self.evaluation_model = self.model.get_model_name()
        self.extra: dict[str, Any] = {}

    @property
    def __name__(self) -> str:
        return self.name if hasattr(self, "name") else type(self).__qualname__.rpartition(".")[2]

    def measure(self, test_case: AnyCase, *args: Any, **kwargs: Any) -> float:
        assert self.model is not None
        return run_coroutine_inline(self._judge_with(as_async(self.model.generate), test_case))

    async def a_measure(self, test_case: AnyCase, *args: Any, **kwargs: Any) -> float:
        assert self.model is not None
        return await self._judge_with(self.model.a_generate, test_case)

    def is_successful(self) -> bool | None:
        return decide_by_threshold(self)

    def _check_definition(self) -> None:
        if not placeholders(getattr(self, "prompt", "")):
            raise ValueError(
                f"{self.__name__} needs a prompt that shows the judge something, such as "
                'prompt="Is this polite? {actual_output}". It is a template, not an f-string.'
            )
        reply = getattr(self, "reply", None)
        if not (isinstance(reply, type) and issubclass(reply, BaseModel)):
            raise TypeError(f"{self.__name__} needs a pydantic model class as its reply, not {reply!r}.")
        scale_of(reply)

    async def _judge_with(self, generate: Callable[..., Awaitable[Any]], test_case: AnyCase) -> float:
        self.score = self.reason = self.error = self.success = None
        self.evaluation_cost = self.input_tokens = self.output_tokens = None
        self.extra = {}
        try:
            return await until_accepted(self, lambda: self._ask(generate, test_case))
        except Exception as error:
            self.error, self.success = str(error), False
            raise

    async def _ask(self, generate: Callable[..., Awaitable[Any]], test_case: AnyCase) -> float:
        template = self._template(test_case)
        values = {name: self._value(name, test_case) for name in placeholders(template)}
        self._note_the_question(template, {name: v for name, v in values.items() if not hasattr(test_case, name)})
        prompt = with_correction(fill(template, values) + scale_instruction(self.reply))
        if "schema" in inspect.signature(generate).parameters:
            return self._read(await generate(prompt, schema=self.reply))
        return self._read(await generate(f"{prompt}\n\n{schema_instruction(self.reply)}"))

    def _note_the_question(self, template: str, attributes: dict[str, object]) -> None:
        """For whoever reviews the result. Its params lack a class attribute, and only a failure keeps its prompts."""
        if (measurement := current_measurement()) and id(measurement.metric) == id(self):
            measurement.notes["question"] = {"prompt": template, **attributes}

    def _template(self, test_case: AnyCase) -> str:
        return self.prompt

    def _value(self, name: str, test_case: AnyCase) -> object:
        if not hasattr(test_case, name):
            if hasattr(self, name):
                return getattr(self, name)
            if name in LLMTestCase.__annotations__ | ConversationalTestCase.__annotations__:
                shown_by = "{turns}" if isinstance(test_case, ConversationalTestCase) else "{input} and {actual_output}"
                raise MissingTestCaseParamsError(
                    f"The '{self.__name__}' metric reads '{name}', which no {type(test_case).__name__} has. "
                    f"To judge this kind of case, write its prompt with {shown_by}."
                )
            raise ValueError(
                f"The prompt of {self.__name__} has {{{name}}}, which is neither a field of {type(test_case).__name__} "
                f"nor an attribute of the metric. Correct the name, or write {{{{{name}}}}} to keep the braces."
            )
        value = getattr(test_case, name)
        if value is None or getattr(value, "omitted", False):  # the `input` of an output-only case
            raise MissingTestCaseParamsError(
                f"The '{self.__name__}' metric reads '{name}', which this test case lacks. Give the case its {name}."
            )
        return self._turns(value) if name == "turns" else value

    def _turns(self, turns: Sequence[Any]) -> list[dict[str, Any]]:
        shown = shown_turns(turns, self.turn_details)
        if not any(turn["role"] == "assistant" for turn in shown):
            raise MissingTestCaseParamsError(
                f"The '{self.__name__}' metric has nothing to judge: this conversation has no turn by the assistant."
            )
        return shown

    def _read(self, answer: Any) -> float:
        if isinstance(answer, tuple):  # DeepEval's own models add the cost
            answer, cost = answer
            self.evaluation_cost = _plus(self.evaluation_cost, getattr(cost, "value", cost))
            self.input_tokens = _plus(self.input_tokens, getattr(cost, "input_tokens", None))
            self.output_tokens = _plus(self.output_tokens, getattr(cost, "output_tokens", None))
        try:
            reply: Any = answer if isinstance(answer, self.reply) else parse(str(answer), self.reply)
        except BadReply as bad:
            raise RefusedReply(f"nothing usable: {bad.problem}") from None
        low, high = scale_of(self.reply)
        if not isinstance(reply.score, int | float) or not low <= reply.score <= high:
            raise RefusedReply(
                f"the score {reply.score!r}, which is off its scale of {low} to {high} "
                f"(set by the ge and le of {self.reply.__name__}.score)"
            )
        self.score = score = float(reply.score - low) / (high - low)
        self.reason = getattr(reply, "reason", None)
        self.extra = reply.model_dump(exclude={"score", "reason"})
        self.is_successful()
        return score


def _plus(total: Any, amount: Any) -> Any:
    return None if amount is None else (total or 0) + amount
