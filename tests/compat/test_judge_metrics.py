"""The judge kit on each pinned DeepEval, from a user's script to the run file."""

import json

import pytest

pytestmark = pytest.mark.ci_only

COMMON = [
    "AnswerRelevancyMetric",
    "BiasMetric",
    "ContextualPrecisionMetric",
    "ContextualRecallMetric",
    "ContextualRelevancyMetric",
    "FaithfulnessMetric",
    "GEval",
    "HallucinationMetric",
    "PromptAlignmentMetric",
    "SummarizationMetric",
    "ToxicityMetric",
]
SCRIPT = f"""
import inspect, json, pathlib
import deepeval_ext
import deepeval
from builtin_metrics import build, single_turn
from deepeval.metrics import BaseMetric
from deepeval.test_case import LLMTestCase
from deepeval_ext import ContainsMetric, LangChainModel
from providers import Reply, StandIn, chat_model, plausible


def evaluate(cases, metrics, run_async):
    if "run_async" in inspect.signature(deepeval.evaluate).parameters:
        return deepeval.evaluate(cases, metrics, run_async=run_async, ignore_errors=True)
    from deepeval.evaluate.configs import AsyncConfig, ErrorConfig

    options = dict(async_config=AsyncConfig(run_async=run_async), error_config=ErrorConfig(ignore_errors=True))
    return deepeval.evaluate(cases, metrics, **options)


class AsksOncePerLetter(BaseMetric):
    threshold = 0.5

    def measure(self, test_case, *args, **kwargs):
        self.score = float(all([judge.generate(letter) == "yes" for letter in test_case.actual_output]))
        return self.score

    async def a_measure(self, test_case, *args, **kwargs):
        self.score = float(all([await judge.a_generate(letter) == "yes" for letter in test_case.actual_output]))
        return self.score

    def is_successful(self):
        return self.score == 1


def answer(request):
    if "途中" in request.prompt:
        return Reply('{{"quote": "', "cut off")
    return plausible(request, conveyed="送料" not in request.prompt)


server = StandIn(answer)
judge = LangChainModel(chat_model("openai", server.url), language="ja")
unpriced = LangChainModel(chat_model("openai", server.url, model="in-house-7b"))
for run_async in (True, False):
    evaluate([single_turn()], [build(name, judge) for name in {COMMON}], run_async)
    evaluate([LLMTestCase(actual_output="x" * length) for length in range(1, 7)], [AsksOncePerLetter()], run_async)
    contains = [ContainsMetric(content, model=judge) for content in ("14日", "送料", "途中")]
    evaluate([LLMTestCase(actual_output="返金は14日以内")], [*contains, ContainsMetric("返金", unpriced)], run_async)
pathlib.Path("requests.json").write_text(json.dumps(len(server.requests)))
"""


@pytest.fixture(scope="module")
def project(new_sandbox):
    sandbox = new_sandbox()
    sandbox.python(SCRIPT)
    return sandbox


@pytest.fixture(params=["async", "sync"])
def runs(request, project):
    return project.runs()[:3] if request.param == "async" else project.runs()[3:]


def test_common_metrics_run_and_report_their_own_usage(runs):
    [case] = runs[0]["testCases"]
    assert len(case["metricsData"]) == len(COMMON)
    for metric in case["metricsData"]:
        usage = metric["extra"]["judge"]
        assert not metric.get("error") and 0 <= metric["score"] <= 1, metric
        assert metric["evaluationModel"] == "gpt-4o-mini" and usage["inputTokens"] == 100 * usage["calls"]
        assert metric["evaluationCost"] == pytest.approx(21e-6 * usage["calls"])
    assert case["metricsData"][0]["extra"]["judge"]["calls"] == 3


def test_every_request_is_credited_once(project):
    results = [metric for run in project.runs() for case in run["testCases"] for metric in case["metricsData"]]
    sent = json.loads((project.path / "requests.json").read_text())
    assert sum(metric["extra"]["judge"]["calls"] for metric in results) == sent


def test_hand_written_metric_gets_each_cases_own_usage(runs):
    used = {len(case["actualOutput"]): case["metricsData"][0] for case in runs[1]["testCases"]}
    assert {length: metric["extra"]["judge"]["outputTokens"] for length, metric in used.items()} == {
        length: 10 * length for length in range(1, 7)
    }
    assert {metric["evaluationModel"] for metric in used.values()} == {"gpt-4o-mini"}


def test_only_failed_and_errored_results_keep_their_exchanges(runs):
    passed, failed, errored, _ = runs[2]["testCases"][0]["metricsData"]
    assert (passed["name"], passed["score"], passed["extra"]["params"]["expected_content"]) == ("Contains", 1, "14日")
    assert "exchanges" not in passed["extra"]["judge"]
    [exchange] = failed["extra"]["judge"]["exchanges"]
    assert failed["score"] == 0 and "Japanese" in exchange["prompt"] and '"conveyed": false' in exchange["reply"]
    assert errored.get("score") is None and "max_tokens" in errored["error"]
    assert errored["extra"]["judge"]["exchanges"][0]["reply"] == '{"quote": "'


def test_unknown_price_is_absent(runs):
    unpriced = runs[2]["testCases"][0]["metricsData"][3]
    assert unpriced.get("evaluationCost") is None and "cost" not in unpriced["extra"]["judge"]
    assert unpriced["extra"]["judge"]["inputTokens"] == 100
