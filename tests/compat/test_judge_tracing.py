"""A judge's calls are no part of the app's trace, though DeepEval traces the same client for the app."""

import json

import pytest
from harness import RELEASE

pytestmark = pytest.mark.skipif(RELEASE < (4, 3, 7), reason="older releases do not trace LangChain by themselves")

SCRIPT = """
import asyncio, json, pathlib
import deepeval_ext
from deepeval.dataset import EvaluationDataset, Golden
from deepeval.evaluate.configs import AsyncConfig
from deepeval.test_case import LLMTestCase
from deepeval.tracing import observe, update_current_span
from deepeval_ext import ContainsMetric, LangChainModel
from langchain_core.runnables import RunnableLambda
from providers import StandIn, chat_model

server = StandIn()
client = chat_model("openai", server.url)
judge = LangChainModel(client)
guard = ContainsMetric("JUDGED", model=judge)
case = LLMTestCase(input="q", actual_output="a")


@observe(metrics=[ContainsMetric("JUDGED", model=judge)])
async def app(question):
    client.invoke("ASKED by the app")
    judge.generate("JUDGED in a span")
    await judge.a_generate("JUDGED in a thread")
    await guard.a_measure(case)
    RunnableLambda(lambda text: guard.measure(case)).invoke("in a chain")
    update_current_span(test_case=case)


for run_async in (True, False):
    dataset = EvaluationDataset(goldens=[Golden(input="q")])
    for golden in dataset.evals_iterator(async_config=AsyncConfig(run_async=run_async)):
        dataset.evaluate(asyncio.create_task(app(golden.input))) if run_async else asyncio.run(app(golden.input))
pathlib.Path("prompts.json").write_text(json.dumps([request.prompt for request in server.requests]))
"""


def test_only_the_apps_own_call_becomes_a_span(sandbox):
    sandbox.python(SCRIPT)
    assert sum("JUDGED" in prompt for prompt in json.loads((sandbox.path / "prompts.json").read_text())) == 10
    runs = sandbox.runs()
    assert len(runs) == 2
    for run in runs:
        [case] = run["testCases"]
        [span] = case["trace"]["llmSpans"]
        assert "ASKED by the app" in json.dumps(span) and "JUDGED" not in json.dumps(span)
        assert sorted(span["name"] for span in case["trace"]["baseSpans"]) == ["RunnableLambda", "app"]
