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
        self.text = json.dumps({"steps": ["Read."], "reason": "why", **reply})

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


class Weighs(Says):
    """Has log-probabilities for the tokens in `odds`, of which it wrote the first."""

    def __init__(self, score, odds):
        super().__init__(score=score)
        self.odds = [SimpleNamespace(token=token, logprob=math.log(p)) for token, p in odds.items()]

    def generate_raw_response(self, prompt, top_logprobs):
        logprobs = SimpleNamespace(content=[SimpleNamespace(token=self.odds[0].token, top_logprobs=self.odds)])
        choice = SimpleNamespace(message=SimpleNamespace(content=self.text), logprobs=logprobs)
        return SimpleNamespace(choices=[choice]), 0

    async def a_generate_raw_response(self, prompt, top_logprobs):
        return self.generate_raw_response(prompt, top_logprobs)


def test_weighting_may_carry_a_score_a_little_past_its_rubric(score):
    assert score("GEval", Weighs(5, {"5": 0.9, "6": 0.1}), rubric=ONE_TO_FIVE) == pytest.approx(1.025)


@pytest.mark.parametrize("name", ["GEval", "ConversationalGEval"])
def test_weighting_may_give_a_fraction_but_the_judge_may_not(score, name):
    assert score(name, Weighs(1, {"1": 0.95, "0": 0.05})) == pytest.approx(0.095)
    with pytest.raises(JudgeError, match="a fraction of 1"):
        score(name, Weighs(0.95, {"0": 1}))


def test_fraction_stands_on_a_rubric_from_zero_to_one_but_not_in_strict_mode(score):
    rubric = [Rubric(score_range=(0, 1), expected_outcome="kind")]
    assert score("GEval", Says(score=0.95), rubric=rubric) == 0.95
    with pytest.raises(JudgeError, match="a fraction of 1"):
        score("GEval", Says(score=0.95), strict_mode=True)
