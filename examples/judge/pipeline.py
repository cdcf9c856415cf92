"""A three-step support pipeline with a metric on each step: search, draft, then polish."""

from deepeval.dataset import EvaluationDataset, Golden
from deepeval.metrics import FaithfulnessMetric
from deepeval.test_case import LLMTestCase
from deepeval.tracing import observe, update_current_span
from pydantic import BaseModel, Field
from stand_in import gemini

from deepeval_ext import ContainsMetric, JudgeMetric, LangChainModel

POLICY = ["Returns are accepted for 14 days after delivery.", "Shipping is free on orders over 50 dollars."]
SCRIPTED = {
    "quote": POLICY[0],
    "conveyed": True,
    "truths": POLICY[:1],
    "claims": POLICY[:1],
    "verdicts": [{"verdict": "yes"}],
    "reason": "A scripted reason.",
    "curt_phrases": [],
    "score": 4,
}

judge = LangChainModel(gemini(lambda _prompt, fields: {field: SCRIPTED[field] for field in fields}))


class Courtesy(BaseModel):
    curt_phrases: list[str]
    reason: str
    score: int = Field(ge=1, le=5, description="1 is rude, 5 is gracious")


courtesy = JudgeMetric(
    name="Courtesy", prompt="How courteous is this reply to a customer?\n{actual_output}", reply=Courtesy, model=judge
)


@observe(metrics=[ContainsMetric("the time limit for returns", model=judge)])
def search(question: str) -> list[str]:
    passages = [passage for passage in POLICY if "return" in passage.lower()]
    update_current_span(test_case=LLMTestCase(actual_output="\n".join(passages)))
    return passages


@observe(metrics=[FaithfulnessMetric(model=judge)])
def draft(question: str, passages: list[str]) -> str:
    text = " ".join(passages)
    update_current_span(test_case=LLMTestCase(input=question, actual_output=text, retrieval_context=passages))
    return text


@observe(metrics=[courtesy])
def polish(text: str) -> str:
    reply = f"Thank you for asking. {text}"
    update_current_span(test_case=LLMTestCase(actual_output=reply))
    return reply


@observe()
def answer(question: str) -> str:
    return polish(draft(question, search(question)))


for golden in EvaluationDataset(goldens=[Golden(input="Can I return a gift?")]).evals_iterator():
    answer(golden.input)
