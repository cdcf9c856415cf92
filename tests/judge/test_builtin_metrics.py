"""Every LLM metric of the newest DeepEval, through every provider's real client."""

import re

import builtin_metrics
import pytest
from providers import PROVIDERS, plausible

from deepeval_ext import JudgeError, LangChainModel

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
METRICS = sorted(builtin_metrics.llm_metrics())
SYNC_AND_ASYNC = [
    pytest.param([("google_ai", False), ("openai", True)], id="everyday"),
    pytest.param([("google_ai", False), *((name, True) for name in PROVIDERS)], id="all", marks=pytest.mark.ci_only),
]


def answer(request, **values):
    if "winner" in request.fields:
        values["winner"] = re.findall(r'"arena_test_cases": \{\s*"(\w+)"', request.prompt)[-1]
    if "verdict" in request.fields and "TP" in request.prompt:
        values["verdict"] = "TP"
    return plausible(request, **values)


def measure(name, judge, **settings):
    metric = builtin_metrics.build(name, judge, **settings)
    metric.measure(builtin_metrics.case_for(name), _show_indicator=False)
    return metric


def test_introspection_finds_metrics_of_every_family():
    assert {"GEval", "TurnRelevancyMetric", "PlanQualityMetric", "TextToImageMetric", "ArenaGEval"} < set(METRICS)


@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize("ways", SYNC_AND_ASYNC)
def test_metric_gives_one_result_on_every_provider_sync_and_async(name, ways, server, client, calls):
    server.answer = answer
    results = {}
    for provider, async_mode in ways:
        calls.clear()
        metric = measure(name, LangChainModel(client(provider)), async_mode=async_mode)
        assert calls and not any(call.problem for call in calls), provider
        results[provider, async_mode] = metric.winner if name == "ArenaGEval" else metric.score
    if name == "ArenaGEval":  # which shuffles its contestants
        assert set(results.values()) <= {"old", "new"}
    else:
        [score] = set(results.values())
        assert 0 <= score <= 1
    assert ("Image" in name) == any(request.attachments for request in server.requests)
    assert not any("[DEEPEVAL:" in request.prompt for request in server.requests)


@pytest.mark.parametrize("name", METRICS)
def test_metric_gets_no_score_from_a_broken_judge(name, server, client):
    """Whatever scores or verdicts a metric asks for, so that a new metric with no check is noticed."""
    broken = []

    def answer_badly(request):
        reply = answer(request)
        for field, value in reply.items() if isinstance(reply, dict) else ():
            if field in ("verdicts", "answers"):
                broken.append(field)
                reply[field] = []
            elif field == "score" or (field == "verdict" and type(value) is int):
                broken.append(field)
                reply[field] = [85, 85] if isinstance(value, list) else 85
        return reply

    server.answer = answer_badly
    try:
        measure(name, LangChainModel(client("openai")), async_mode=False)
    except JudgeError as error:
        assert re.search(r"the score 85|0 verdicts", str(error))
    else:
        assert not broken or name == "RoleAdherenceMetric"  # which lists only violations


def test_conversational_g_eval_sends_its_audio(server, gemini):
    from deepeval.test_case import MultiTurnParams

    metric = measure("ConversationalGEval", gemini, evaluation_params=[MultiTurnParams.AUDIO])
    clips = [part["inlineData"] for part in server.requests[-1].attachments]
    assert metric.score == 0.1 and metric.reason == "yes"
    assert len(clips) == 2 and "audio/wav" in clips[0].values()
