"""The built-in schemas through DeepEval's own GeminiModel and Google's client, on loopback."""

import builtin_metrics
import pytest
from harness import RELEASE, results
from providers import API_KEY, StandIn
from switches import needs, without

pytestmark = needs("gemini_schemas")
# Before 4, a conversation's DAG raises on a judgement with one option, as that of `builtin_metrics` has.
REFUSED = ["DAGMetric", "KnowledgeRetentionMetric", *["ConversationalDAGMetric"] * (RELEASE >= (4,))]


@pytest.fixture(scope="module")
def server():
    pytest.importorskip("google.genai")
    with StandIn() as server:
        yield server


@pytest.fixture(scope="module")
def judge(server):
    from deepeval.models import GeminiModel

    return GeminiModel("gemini-2.5-flash", api_key=API_KEY, use_vertexai=False, http_options={"base_url": server.url})


def result(name, judge, run_async=False):
    case, metric = builtin_metrics.case_for(name), builtin_metrics.build(name, judge)
    return results([case], [metric], run_async=run_async, ignore_errors=True)[0]


def test_stock_cannot_run_these_metrics(judge):
    with without("gemini_schemas"):
        errors = [result(name, judge).error for name in REFUSED]
    assert all("additionalproperties" in error.lower().replace("_", "") for error in errors)


@pytest.mark.parametrize("run_async", [False, True], ids=["sync", "async"])
@pytest.mark.parametrize("name", REFUSED)
def test_they_run_and_each_call_is_counted_once(name, run_async, judge, server):
    server.requests.clear()
    found = result(name, judge, run_async)
    assert (found.error, found.extra["judge"]["calls"]) == (None, len(server.requests))
    assert judge.generation_kwargs == {}


def test_every_built_in_schema_gets_through_and_the_others_go_as_before(judge, server):
    models = {str(model.model_json_schema()): model for model in builtin_metrics.reply_models()}
    for schema, model in models.items():
        assert isinstance(judge.generate("Judge.", model)[0], model)
        assert ("responseSchema" in server.requests[-1].body["generationConfig"]) != ("additionalProp" in schema)
