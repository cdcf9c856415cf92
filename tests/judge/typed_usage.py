"""Checked by mypy, never run. Under --strict an ignore that is not needed is an error, so each proves a refusal."""

from deepeval.metrics import AnswerRelevancyMetric, BaseConversationalMetric, BaseMetric
from langchain_core.language_models import BaseChatModel
from pydantic import BaseModel
from typing_extensions import assert_type

from deepeval_ext import ContainsMetric, JudgeMetric, LangChainModel


class Found(BaseModel):
    score: bool


class Mentions(JudgeMetric):
    prompt = "{actual_output}"
    reply = Found


async def usage(chat_model: BaseChatModel) -> None:
    judge = LangChainModel(chat_model, language="ja")
    assert_type(judge.generate("?"), str)
    assert_type(judge.generate("?", schema=Found), Found)
    assert_type(await judge.a_generate("?"), str)
    assert_type(await judge.a_generate("?", schema=Found), Found)
    AnswerRelevancyMetric(model=judge)
    _for_one_turn: BaseMetric = ContainsMetric("a cat", model=judge)
    _for_a_conversation: BaseConversationalMetric = ContainsMetric("a cat", model=judge)
    judge.generate("?", schema=int)  # type: ignore[type-var]
    LangChainModel("gemini-2.5-flash")  # type: ignore[arg-type]
