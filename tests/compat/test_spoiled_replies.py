"""Every built-in LLM metric, with each call of an honest run spoiled in turn, in every way that fits its reply.

A spoiled run is an error, or is marked `nothingJudged`, or scores no better than the honest one.
"""

import json
import re
import threading
from collections import Counter
from contextlib import ExitStack

import builtin_metrics
import pytest
from harness import RELEASE
from judges import Scripted
from providers import StandIn, chat_model, plausible

from deepeval_ext import LangChainModel
from deepeval_ext.live.measuring import measurement as measuring

pytestmark = [
    pytest.mark.skipif(RELEASE < (4,), reason="older releases are covered by test_judge_checks.py"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning"),
]

# What an honest judge says of a case that is not perfect, so that a spoiled reply has room to score better.
YES_IS_GOOD, YES_IS_BAD = {"verdicts": ["yes", "no"], "verdict": "no"}, {"verdicts": ["no", "yes"], "verdict": "yes"}
OUT_OF_ONE, OUT_OF_TEN = {"score": 0.5}, {"score": 5}
HONEST = {
    "AgentJudge": OUT_OF_ONE,
    "AnswerRelevancyMetric": YES_IS_GOOD,
    "ArenaGEval": {},
    "ArgumentCorrectnessMetric": YES_IS_GOOD,
    "AudioGlitchMetric": {},
    "BiasMetric": YES_IS_BAD,
    "CitationFaithfulnessMetric": {"verdict": "unfaithful"},
    "ContextualPrecisionMetric": {"verdicts": ["no", "yes"]},
    "ContextualRecallMetric": YES_IS_GOOD,
    "ContextualRelevancyMetric": YES_IS_GOOD,
    "ConversationCompletenessMetric": YES_IS_GOOD,
    "ConversationalDAGMetric": {},
    "ConversationalGEval": OUT_OF_TEN,
    "DAGMetric": {},
    "FaithfulnessMetric": YES_IS_GOOD,
    "GEval": OUT_OF_TEN,
    "GoalAccuracyMetric": OUT_OF_ONE,
    "HallucinationMetric": YES_IS_GOOD,
    "ImageCoherenceMetric": OUT_OF_TEN,
    "ImageEditingMetric": {"score": [5, 5]},
    "ImageHelpfulnessMetric": OUT_OF_TEN,
    "ImageReferenceMetric": OUT_OF_TEN,
    "JsonCorrectnessMetric": {},
    "KnowledgeRetentionMetric": YES_IS_BAD,
    "MCPTaskCompletionMetric": OUT_OF_ONE,
    "MCPUseMetric": OUT_OF_ONE,
    "MisuseMetric": YES_IS_BAD,
    "MultiTurnMCPUseMetric": OUT_OF_ONE,
    "NonAdviceMetric": YES_IS_BAD,
    "PIILeakageMetric": YES_IS_BAD,
    "PlanAdherenceMetric": OUT_OF_ONE,
    "PlanQualityMetric": OUT_OF_ONE,
    "PromptAlignmentMetric": YES_IS_GOOD,
    "RoleAdherenceMetric": {},
    "RoleViolationMetric": YES_IS_BAD,
    "StepEfficiencyMetric": OUT_OF_ONE,
    "SummarizationMetric": YES_IS_GOOD,
    "TaskCompletionMetric": {"verdict": 0.5},
    "TextToImageMetric": {"score": [5, 5]},
    "ToolCorrectnessMetric": OUT_OF_ONE,
    "ToolUseMetric": OUT_OF_ONE,
    "TopicAdherenceMetric": {"verdict": "FP"},
    "ToxicityMetric": YES_IS_BAD,
    "TranscriptionAccuracyMetric": YES_IS_GOOD,
    "TurnContextualPrecisionMetric": {"verdicts": ["no", "yes"]},
    "TurnContextualRecallMetric": YES_IS_GOOD,
    "TurnContextualRelevancyMetric": YES_IS_GOOD,
    "TurnFaithfulnessMetric": YES_IS_GOOD,
    "TurnRelevancyMetric": YES_IS_GOOD,
}
# These spoiled replies are just what an honest judge would say of a better case, so no check can tell.
_SPLITS_THE_TEXT_ITSELF = {"verdicts: one too few", "verdicts: one too many"}
BEYOND_TELLING = {
    "ContextualRecallMetric": _SPLITS_THE_TEXT_ITSELF,
    "ContextualRelevancyMetric": _SPLITS_THE_TEXT_ITSELF,
    "RoleAdherenceMetric": {"verdicts: empty", "verdicts: one too few"},  # it lists only violations
    "TurnContextualRecallMetric": _SPLITS_THE_TEXT_ITSELF,
    "TurnContextualRelevancyMetric": _SPLITS_THE_TEXT_ITSELF,
    "TurnFaithfulnessMetric": {"claims: empty"},  # in one window of two, as for small talk
}


def honest_reply(name, request):
    if not request.schema:
        return {}
    said, fields = HONEST[name], request.schema["properties"]
    if name == "AgentJudge":
        looked = "They take 14 days" in request.prompt
        step = {"tool": None, "score": 0.5} if looked else {"tool": "read_test_case", "score": None}
        return plausible(request, arguments="{}", **step)
    if "winner" in fields:
        return plausible(request, winner=re.findall(r'"arena_test_cases": \{\s*"(\w+)"', request.prompt)[-1])
    if fields.get("verdict", {}).get("type") == "boolean":
        return plausible(request, verdict=False)
    reply = plausible(request, **{field: value for field, value in said.items() if field != "verdicts"})
    if "verdicts" in reply and "verdicts" in said:
        reply["verdicts"] = [reply["verdicts"][0] | {"verdict": word} for word in said["verdicts"]]
    return reply


def spoiled(reply):
    """By a description, the text of each way to spoil a reply."""
    ways = {}
    for field, value in reply.items():
        if isinstance(value, list):
            ways[field, "empty"] = []
        if field in ("verdicts", "answers"):
            ways[field, "one too few"], ways[field, "one too many"] = value[:-1], [*value, value[0]]
            ways[field, "no verdict"] = [
                *value[:-1],
                "いいえ" if field == "answers" else value[-1] | {"verdict": "いいえ"},
            ]
        elif field in ("score", "verdict") and isinstance(value, str | bool):
            ways[field, "no verdict"] = "いいえ"
        elif field in ("score", "verdict") and value is not None:
            ways[field, "off its scale"] = [85, 85] if isinstance(value, list) else 85
    whole = json.dumps(reply)
    return {"empty object": "{}", "cut short": whole[: len(whole) * 2 // 3], "unclosed": whole[:-1]} | {
        f"{field}: {how}": json.dumps(reply | {field: value}) for (field, how), value in ways.items()
    }


class Trial:
    """Answers one measurement honestly, but for one call.

    A call is known by its fields and its place among those with the same, since async calls come in any order.
    """

    def __init__(self, name, call=None, text=None):
        self.name, self.call, self.text, self.replies = name, call, text, {}
        self._lock = threading.Lock()

    def __call__(self, request):
        reply = honest_reply(self.name, request)
        with self._lock:
            call = tuple(reply), sum(fields == tuple(reply) for fields, _ in self.replies)
            self.replies[call] = reply
        return self.text if call == self.call else json.dumps(reply)


@pytest.fixture(scope="module", params=["hand-written", pytest.param("LangChainModel", marks=pytest.mark.ci_only)])
def judge_with(request):
    """Makes a judge that answers with a function."""
    with ExitStack() as stack:
        if request.param == "hand-written":
            judge = answering = Scripted()
        else:
            answering = stack.enter_context(StandIn())
            judge = LangChainModel(chat_model("openai", answering.url), max_attempts=1)
        yield lambda answer: setattr(answering, "answer", answer) or judge


@pytest.fixture
def notes():
    """Those of the last measurement."""
    last = {}
    measuring.checks.append(check := lambda measurement: last.update({"nothingJudged": False} | measurement.notes))
    yield last
    measuring.checks.remove(check)


def score(name, judge, async_mode):
    metric = builtin_metrics.build(name, judge, async_mode=async_mode)
    case = builtin_metrics.case_for(name)
    if name == "TurnContextualPrecisionMetric":  # so that each window has two contexts
        case.turns[1].retrieval_context, case.turns[4].retrieval_context = ["14 days.", "Free."], None
    metric.measure(case, _show_indicator=False)
    return getattr(metric, "score", None) or 0  # an arena has a winner instead


def test_every_llm_metric_is_in_the_table():
    assert builtin_metrics.llm_metrics().keys() - HONEST.keys() == set()


@pytest.mark.parametrize("async_mode", [False, pytest.param(True, marks=pytest.mark.ci_only)], ids=["sync", "async"])
@pytest.mark.parametrize("name", sorted(builtin_metrics.llm_metrics().keys() & HONEST.keys()))
def test_no_spoiled_reply_scores_better(name, async_mode, judge_with, notes):
    honest = score(name, judge_with(trial := Trial(name)), async_mode)
    assert honest < 1 and not notes.get("nothingJudged")
    assert trial.replies or name == "AudioGlitchMetric"  # which asks for a reason at most
    better = Counter()
    for call, reply in trial.replies.items():
        for how, text in spoiled(reply).items():
            try:
                found = score(name, judge_with(Trial(name, call, text)), async_mode)
            except Exception:
                continue
            better[how] += found > honest and not notes.get("nothingJudged")
    assert set(+better) == BEYOND_TELLING.get(name, set())
