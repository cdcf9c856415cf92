"""The suite of pace.py and edit_loop.py: tests with the edit in `EDIT`, or a script with a run for each input line."""

import os
import shutil
import sys
import time
from pathlib import Path

if IS_LAYER := os.environ["SIDE"] == "layer":
    import deepeval_ext

import pytest
from deepeval import assert_test, evaluate, metrics, models
from deepeval.dataset import EvaluationDataset, Golden
from deepeval.evaluate.configs import AsyncConfig, CacheConfig
from deepeval.test_case import ConversationalTestCase, LLMTestCase, SingleTurnParams, Turn
from deepeval.tracing import observe, update_current_span

URL, SHAPE = os.environ["JUDGE_URL"], os.environ.get("SHAPE", "rag")
CASES, AT_ONCE = int(os.environ["CASES"]), int(os.environ.get("AT_ONCE", 20))
GEMINI = {"model": "gemini-2.5-flash", "api_key": "stand-in"}


class HandWritten(models.DeepEvalBaseLLM):
    def __init__(self, chat_model):
        self.chat_model = chat_model

    def load_model(self):
        return self.chat_model

    def get_model_name(self):
        return "hand-written"

    def generate(self, prompt, schema):
        return self.chat_model.with_structured_output(schema).invoke(prompt)

    async def a_generate(self, prompt, schema):
        return await self.chat_model.with_structured_output(schema).ainvoke(prompt)


def judge(kind):
    """On stock, `LangChainModel`'s place is taken by the plainest hand-written class."""
    if kind == "openai":
        return models.OpenAIModel(model="gpt-4o-mini", api_key="stand-in", base_url=f"{URL}/v1")
    if kind == "gemini":
        return models.GeminiModel(**GEMINI, use_vertexai=False, http_options={"base_url": URL})
    from langchain_google_genai import ChatGoogleGenerativeAI

    chat_model = ChatGoogleGenerativeAI(**GEMINI, vertexai=False, base_url=URL)
    return deepeval_ext.LangChainModel(chat_model) if IS_LAYER and kind == "langchain" else HandWritten(chat_model)


JUDGE = judge(os.environ.get("JUDGE", "openai"))


def case(number, edit):
    days = 30 if edit == "case" and number == 0 else 14
    question, answer = f"Can I return order {number}?", f"Order {number} can be returned within {days} days."
    if SHAPE == "conversations":
        return ConversationalTestCase(
            turns=[Turn(role="user", content=question), Turn(role="assistant", content=answer)] * 3
        )
    policy = f"Order {number} falls under the policy of 14 days."
    return LLMTestCase(input=question, actual_output=answer, retrieval_context=[policy])


def suite(edit):
    settings = {"model": JUDGE, "threshold": 0.6 if edit == "threshold" else 0.5}
    if SHAPE == "conversations":
        return [metrics.TurnRelevancyMetric(**settings)]
    params = [SingleTurnParams.ACTUAL_OUTPUT]
    return [
        metrics.FaithfulnessMetric(**settings),
        metrics.AnswerRelevancyMetric(**settings),
        metrics.GEval(name="Tone", criteria="Is it polite?", evaluation_params=params, **settings),
        *([metrics.ContextualRelevancyMetric(**settings)] if edit == "metric" else []),
    ]


@pytest.mark.concurrent(AT_ONCE)
@pytest.mark.parametrize("number", range(CASES))
def test_answer(number):
    edit = os.environ.get("EDIT")
    assert_test(case(number, edit), suite(edit))


def run_traces(**options):
    """The number of answers that passed, counted by metric: stock calls a step failed though its metrics passed."""
    faithfulness, *others = suite(None)

    @observe(metrics=[faithfulness])
    def write(number):
        update_current_span(test_case=case(number, None))

    @observe(metrics=others)
    def answer(number):
        write(number)
        update_current_span(test_case=case(number, None))

    loop = EvaluationDataset([Golden(input=str(number)) for number in range(CASES)]).evals_iterator(**options)
    try:
        while True:
            answer(next(loop).input)
    except StopIteration as end:
        passed = sum(data.success for result in end.value.test_results for data in result.metrics_data or ())
        return passed // len(suite(None))


if __name__ == "__main__":
    from deepeval.test_run.cache import TestRunCacheManager, global_test_run_cache_manager

    cold = Path.cwd()
    options = {
        "async_config": AsyncConfig(max_concurrent=AT_ONCE),
        "cache_config": CacheConfig(use_cache="CACHE" in os.environ),
    }
    for edit in map(str.strip, sys.stdin):
        os.chdir(cold if edit == "cold" else shutil.copytree(cold, cold.with_name(edit)))
        vars(global_test_run_cache_manager).update(vars(TestRunCacheManager()))  # stock also keeps its cache in memory
        cases, started = [case(number, edit) for number in range(CASES)], time.perf_counter()
        if SHAPE == "traces":
            passed = run_traces(**options)
        else:
            passed = sum(result.success for result in evaluate(cases, suite(edit), **options).test_results)
        print(f"\n{passed} passed in {time.perf_counter() - started:.3f}s", flush=True)
