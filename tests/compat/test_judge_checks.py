"""The judge_checks patch, with an adapter that is not ours: each fault with the patch off, and its cure."""

import json
from types import SimpleNamespace

import builtin_metrics
import deepeval.metrics
import pytest
from deepeval.metrics.answer_relevancy.schema import Verdicts
from deepeval.models import DeepEvalBaseLLM
from harness import RELEASE
from judges import Scripted, verdicts
from providers import plausible

import deepeval_ext

ONE_EACH = [
    "AnswerRelevancyMetric",
    "ArgumentCorrectnessMetric",
    "BiasMetric",
    "ContextualPrecisionMetric",
    "FaithfulnessMetric",
    "HallucinationMetric",
    "MisuseMetric",
    "NonAdviceMetric",
    "PIILeakageMetric",
    "PromptAlignmentMetric",
    "RoleViolationMetric",
    "SummarizationMetric",
    "ToxicityMetric",
]
AS_MANY_AS_IT_LIKES = ["ContextualRecallMetric", "ContextualRelevancyMetric"]
SCHEMA_HOLDS_THE_WORDS = "enum" in json.dumps(Verdicts.model_json_schema())
SCORING = ["GEval", "TaskCompletionMetric", "ToolCorrectnessMetric", "PlanQualityMetric"]


def installed(names):
    def asks_a_judge(name):
        return name in builtin_metrics.llm_metrics()

    return pytest.mark.parametrize("name", list(filter(asks_a_judge, names)))


class Adapter(DeepEvalBaseLLM):
    """Gives plausible replies, with `values` for the fields so named, and only `verdicts` of the verdicts."""

    def __init__(self, verdicts=2, as_text=False, **values):
        self.verdicts, self.as_text, self.values = verdicts, as_text, values

    def generate(self, prompt, schema):
        reply = plausible(SimpleNamespace(schema=schema.model_json_schema()), **self.values)
        if "verdicts" in reply:
            reply["verdicts"] = reply["verdicts"][:1] * self.verdicts
        return json.dumps(reply) if self.as_text else schema(**reply)

    async def a_generate(self, prompt, schema):
        return self.generate(prompt, schema)

    def load_model(self):
        return self

    def get_model_name(self):
        return "adapter"


TAKES_TEXT = hasattr(Adapter, "generate_with_schema")
SURPLUS = Scripted(statements=["one"], verdicts=verdicts("no", "yes", "yes", "yes"))
DROPPED = Scripted(verdicts=verdicts("yes", "いいえ", "いいえ"))


@pytest.fixture(params=[False, True], ids=["sync", "async"])
def score(request):
    def measure(name, judge, case=None, **settings):
        metric = builtin_metrics.build(name, judge, async_mode=request.param, **settings)
        metric.measure(case or builtin_metrics.case_for(name), _show_indicator=False)
        return metric.score

    return measure


@pytest.fixture(scope="module")
def stock_scores():
    """What stock DeepEval makes of each judge. Turning the patches off and on is slow, so it is done once."""
    judges = {
        **{(name, count): Adapter(count) for name in ONE_EACH + AS_MANY_AS_IT_LIKES for count in (0, 1, 2, 3)},
        **{(name, "85"): off_scale(name) for name in SCORING},
        ("GEval", "fraction"): Adapter(score=0.95, as_text=TAKES_TEXT),
        ("GEval", "no steps"): Adapter(steps=[], score=10),
        ("AnswerRelevancyMetric", "surplus"): SURPLUS,
        ("ContextualRecallMetric", "dropped"): DROPPED,
    }
    if not SCHEMA_HOLDS_THE_WORDS or hasattr(deepeval.metrics, "Verdict"):  # in between, stock raises by itself
        judges["AnswerRelevancyMetric", "unreadable"] = unreadable()
    deepeval_ext.revert()
    try:
        metrics = {
            key: builtin_metrics.build(key[0], judge, async_mode=False)
            for key, judge in judges.items()
            if key[0] in builtin_metrics.llm_metrics()
        }
        for (name, _), metric in metrics.items():
            metric.measure(builtin_metrics.case_for(name), _show_indicator=False)
        return {key: metric.score for key, metric in metrics.items()}
    finally:
        deepeval_ext.apply()


def off_scale(name):
    return Adapter(verdict=85) if name == "TaskCompletionMetric" else Adapter(score=-85 if "Tool" in name else 85)


def unreadable():
    # Where the schema lists the verdict words, only a reply in text can stray from them.
    return Adapter(verdict="いいえ", as_text=SCHEMA_HOLDS_THE_WORDS and TAKES_TEXT)


@installed(SCORING)
def test_score_off_its_scale_is_an_error(name, score, stock_scores):
    assert not 0 <= stock_scores[name, "85"] <= 1
    with pytest.raises(deepeval_ext.JudgeError, match=r"score -?85.*off the scale"):
        score(name, off_scale(name))


@pytest.mark.parametrize("given", [0, 7, 10])
def test_score_on_its_scale_stands(score, given):
    assert score("GEval", Adapter(score=given)) == given / 10


def test_stock_passes_on_no_verdicts_and_on_too_few(stock_scores):
    assert stock_scores["AnswerRelevancyMetric", 0] == stock_scores["AnswerRelevancyMetric", 1] == 1


@installed(ONE_EACH + AS_MANY_AS_IT_LIKES)
def test_too_few_verdicts_is_an_error_and_enough_score_as_on_stock(name, score, stock_scores):
    enough = 2 if name in ONE_EACH else 1
    for count in range(enough):
        with pytest.raises(deepeval_ext.JudgeError, match=f"{count} verdicts? where .* called for {enough}"):
            score(name, Adapter(count))
    for count in (enough, 3) if name != "ContextualPrecisionMetric" else (enough,):  # a surplus that all agrees
        assert score(name, Adapter(count)) == stock_scores[name, count]


def test_verdict_in_another_language_is_no_pass(score, stock_scores):
    passes_on_stock = stock_scores.get(("AnswerRelevancyMetric", "unreadable")) == 1
    with pytest.raises(deepeval_ext.JudgeError if passes_on_stock else ValueError, match="verdict"):
        score("AnswerRelevancyMetric", unreadable())


def test_no_verdicts_is_right_when_there_is_nothing_to_judge(score):
    assert score("FaithfulnessMetric", Adapter(0, claims=[])) == 1
    assert score("HallucinationMetric", Adapter(0), builtin_metrics.single_turn(context=[])) in (0, 1)
    assert score("ContextualRecallMetric", Adapter(0), builtin_metrics.single_turn(retrieval_context=[])) == 0


def test_surplus_verdicts_do_not_outvote_the_real_one(score, stock_scores):
    assert stock_scores["AnswerRelevancyMetric", "surplus"] == 0.75
    with pytest.raises(deepeval_ext.JudgeError, match="4 verdicts where 'statements' called for 1"):
        score("AnswerRelevancyMetric", SURPLUS)


def test_verdicts_that_deepeval_drops_are_seen(score, stock_scores):
    assert stock_scores["ContextualRecallMetric", "dropped"] == (1 if RELEASE >= (4,) else 1 / 3)
    with pytest.raises(deepeval_ext.JudgeError, match="いいえ"):
        score("ContextualRecallMetric", DROPPED)


def test_fraction_of_one_is_no_score_out_of_ten(score, stock_scores):
    assert stock_scores["GEval", "fraction"] == pytest.approx(0.095)
    with pytest.raises(deepeval_ext.JudgeError, match=r"0\.95, a fraction of 1"):
        score("GEval", Adapter(score=0.95, as_text=TAKES_TEXT))
    assert score("GEval", Adapter(score=7.5)) == 0.75


@pytest.mark.skipif(not TAKES_TEXT, reason="each metric asks its judge by itself")
def test_g_eval_with_no_steps_has_no_criteria_to_judge_by(score, stock_scores):
    assert stock_scores["GEval", "no steps"] == 1
    with pytest.raises(deepeval_ext.JudgeError, match="no evaluation steps"):
        score("GEval", Adapter(steps=[], score=10))


@pytest.mark.skipif(not TAKES_TEXT, reason="each metric asks its judge by itself")
@pytest.mark.parametrize("name", ["TurnRelevancyMetric", "ConversationCompletenessMetric", "KnowledgeRetentionMetric"])
def test_lone_verdict_that_cannot_be_read_is_an_error(score, name):
    assert score(name, Scripted(verdict="yes" if "Knowledge" in name else "no")) == 0
    with pytest.raises(deepeval_ext.JudgeError, match="'unsure', which is neither yes nor no"):
        score(name, Scripted(verdict="unsure"))
