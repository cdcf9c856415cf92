"""A score for which nothing was judged is marked, or is an error."""

import pytest
from builtin_metrics import build, case_for, llm_metrics, single_turn
from deepeval import test_case
from harness import RELEASE, results
from judges import Scripted
from switches import without

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
HAS_TURNS = RELEASE >= (3,)


def conversation(*roles):
    turns = [test_case.Turn(role=role, content="Hello.") for role in roles]
    return test_case.ConversationalTestCase(turns=turns, chatbot_role="clerk", expected_outcome="A greeting.")


# A metric, what its judge finds, and the case if not the usual one.
EMPTY = {
    "no claims": ("FaithfulnessMetric", {"claims": []}, None),
    "no truths": ("FaithfulnessMetric", {"truths": []}, None),
    "no opinions": ("ToxicityMetric", {"opinions": []}, None),
    "no context": ("HallucinationMetric", {}, single_turn(context=[])),
    "nothing retrieved": ("ContextualRelevancyMetric", {}, single_turn(retrieval_context=[])),
    "a blank answer": ("AnswerRelevancyMetric", {"statements": []}, single_turn(actual_output=" ")),
}
IMPOSSIBLE = {"no statements": ("AnswerRelevancyMetric", {"statements": []}, None)}
if HAS_TURNS:
    EMPTY |= {
        "no tool calls": ("ArgumentCorrectnessMetric", {}, single_turn(tools_called=[])),
        "no plan": ("PlanQualityMetric", {"plan": []}, None),
        "no intentions": ("ConversationCompletenessMetric", {"intentions": []}, None),
        "no knowledge": ("KnowledgeRetentionMetric", {"data": None}, None),
        "no questions": ("TopicAdherenceMetric", {"qa_pairs": []}, None),
        "no turn retrieved": ("TurnContextualRecallMetric", {}, conversation("user", "assistant")),
    }
    IMPOSSIBLE |= {
        "no reply": ("TurnRelevancyMetric", {}, conversation("user")),
        "only a greeting": ("TurnFaithfulnessMetric", {}, conversation("assistant", "user")),
        "no assistant": ("RoleAdherenceMetric", {"verdicts": []}, conversation("user")),
    }
if RELEASE >= (4,):  # before that, DeepEval raises
    EMPTY["no claims in any turn"] = ("TurnFaithfulnessMetric", {"claims": []}, None)


def result(name, found, case):
    [only] = results([case or case_for(name)], [build(name, Scripted(**found))], ignore_errors=True)
    return only


@pytest.fixture(scope="module")
def on_stock(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("stock"))
        with without("nothing_judged"):
            return {name: result(*row) for name, row in (EMPTY | IMPOSSIBLE).items()}


@pytest.mark.parametrize("name", EMPTY)
def test_score_stands_and_is_marked(name, on_stock):
    ours, stock = result(*EMPTY[name]), on_stock[name]
    assert "nothingJudged" not in stock.extra
    assert (ours.error, ours.score, ours.extra["nothingJudged"]) == (None, stock.score, True)


@pytest.mark.parametrize("name", IMPOSSIBLE)
def test_full_marks_that_cannot_be_right_are_an_error(name, on_stock):
    assert (on_stock[name].score, on_stock[name].success) == (1, True)
    ours = result(*IMPOSSIBLE[name])
    assert (ours.score, ours.success) == (None, False)
    assert "no statements" in ours.error or "no reply to judge" in ours.error


def test_mark_does_not_pass_to_the_next_case_of_a_sync_run():
    judge = Scripted(claims=lambda prompt: [] if "I cannot say" in prompt else ["one", "two"])
    cases = [single_turn(actual_output="I cannot say."), single_turn()]
    found = results(cases, [build("FaithfulnessMetric", judge)], run_async=False)
    assert [each.extra.get("nothingJudged") for each in found] == [True, None]


@pytest.mark.skipif(not HAS_TURNS, reason="each turn holds its own reply")
@pytest.mark.parametrize("name", ["ConversationalGEval", "ConversationCompletenessMetric"])
def test_metric_of_a_whole_conversation_needs_no_reply(name):
    assert name in llm_metrics() and result(name, {}, conversation("user")).error is None
