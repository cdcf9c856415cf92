"""The parts of the judge_checks patch that only the newest DeepEval has. The rest is in tests/compat."""

import json
import math
from types import SimpleNamespace

import pytest
from builtin_metrics import build, case_for
from deepeval.metrics.g_eval import Rubric
from deepeval.models import DeepEvalBaseLLM

from deepeval_ext import JudgeError

ONE_TO_FIVE = [Rubric(score_range=(1, 2), expected_outcome="rude"), Rubric(score_range=(3, 5), expected_outcome="kind")]


class Says(DeepEvalBaseLLM):
    """Replies in text, so that no schema stands between it and the metric."""

    def __init__(self, **reply):
        self.text = json.dumps({"steps": ["Read."], "intentions": ["refund"], "reason": "why", **reply})

    def generate(self, prompt):
        return self.text

    async def a_generate(self, prompt):
        return self.text

    def load_model(self):
        return self

    def get_model_name(self):
        return "says"


@pytest.fixture(params=[False, True], ids=["sync", "async"])
def score(request):
    def measure(name, judge, **settings):
        metric = build(name, judge, async_mode=request.param, **settings)
        metric.measure(case_for(name), _show_indicator=False)
        return metric.score

    return measure


@pytest.mark.parametrize(
    ("name", "settings", "best", "off"),
    [
        ("GEval", {"rubric": ONE_TO_FIVE}, 5, 7),
        ("GEval", {"rubric": ONE_TO_FIVE}, 5, 0),
        ("GEval", {"strict_mode": True}, 1, 3),
        ("GEval", {}, "10", "high"),
        ("ConversationalGEval", {}, 10, math.nan),
    ],
)
def test_each_metric_is_held_to_its_own_scale(score, name, settings, best, off):
    assert score(name, Says(score=best), **settings) == 1
    with pytest.raises(JudgeError, match="off the scale"):
        score(name, Says(score=off), **settings)


def test_weighting_may_carry_a_score_a_little_past_its_rubric():
    class Weighs(Says):
        def generate_raw_response(self, prompt, top_logprobs):
            odds = [SimpleNamespace(token=token, logprob=math.log(p)) for token, p in (("5", 0.9), ("6", 0.1))]
            logprobs = SimpleNamespace(content=[SimpleNamespace(token="5", top_logprobs=odds)])
            choice = SimpleNamespace(message=SimpleNamespace(content=self.text), logprobs=logprobs)
            return SimpleNamespace(choices=[choice]), 0

    metric = build("GEval", Weighs(score=5), rubric=ONE_TO_FIVE, async_mode=False)
    assert metric.measure(case_for("GEval"), _show_indicator=False) == pytest.approx(1.025)


@pytest.mark.parametrize("name", ["TurnRelevancyMetric", "ConversationCompletenessMetric"])
def test_lone_verdict_that_cannot_be_read_is_an_error(score, name):
    assert score(name, Says(verdict="no")) == 0
    with pytest.raises(JudgeError, match="neither yes nor no"):
        score(name, Says(verdict="unsure"))
