"""The plumbing, against a real model. It is too small to show whether a prompt is any good."""

import os
import subprocess
import sys

import pytest
import smollm
from providers import chat_model
from pydantic import BaseModel

from deepeval_ext import JudgeError, LangChainModel

pytestmark = pytest.mark.slow


class Capital(BaseModel):
    city: str


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    model_file = tmp_path_factory.mktemp("model") / "smollm.gguf"
    subprocess.run(
        [sys.executable, smollm.__file__, model_file], check=True, env=os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1"}
    )
    with smollm.serving(model_file) as url:
        yield url


def local_judge(url, **settings):
    return LangChainModel(chat_model("openai", url, model="smollm2", metadata=None, temperature=0, **settings))


def test_real_model_answers_in_text_and_to_a_schema(url, calls):
    judge = local_judge(url, max_tokens=200)
    assert "Paris" in judge.generate("What is the capital of France?")
    assert "Paris" in judge.generate("What is the capital of France?", Capital).city
    assert [(call.input_tokens > 10, call.output_tokens > 1, call.cost) for call in calls] == [(True, True, None)] * 2


def test_real_cut_off_is_an_error(url):
    with pytest.raises(JudgeError, match="cut off"):
        local_judge(url, max_tokens=2).generate("What is the capital of France?", Capital)


def test_real_model_judges_a_run(url, sandbox):
    sandbox.python(f"""
        from deepeval import evaluate
        from deepeval.metrics import HallucinationMetric
        from deepeval.test_case import LLMTestCase
        from deepeval_ext import ContainsMetric, LangChainModel
        from providers import chat_model

        client = chat_model("openai", "{url}", model="smollm2", metadata=None, temperature=0, max_tokens=400)
        judge = LangChainModel(client)
        evaluate(
            [LLMTestCase(actual_output="Paris is the capital of France.", context=["France's capital is Paris."])],
            [ContainsMetric("Paris is a capital", model=judge), HallucinationMetric(model=judge)],
        )
    """)
    [case] = sandbox.cases()
    assert [metric["name"] for metric in case["metricsData"]] == ["Contains", "Hallucination"]
    for metric in case["metricsData"]:
        assert 0 <= metric["score"] <= 1 and metric["reason"] and metric["inputTokenCount"] > 100
        assert metric["evaluationModel"] == "smollm2" and metric.get("evaluationCost") is None
