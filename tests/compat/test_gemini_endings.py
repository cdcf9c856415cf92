"""DeepEval's own GeminiModel, through Google's client, on loopback."""

import pytest
from builtin_metrics import build, single_turn
from providers import API_KEY, Reply, StandIn
from switches import needs, without

from deepeval_ext import JudgeError

pytestmark = needs("gemini_endings")
CUT_OFF = Reply('{"reason": "The answer', "cut off")


@pytest.fixture(scope="module")
def server():
    pytest.importorskip("google.genai")
    with StandIn() as server:
        yield server


@pytest.fixture
def judge(server):
    from deepeval.models import GeminiModel

    return GeminiModel("gemini-2.5-flash", api_key=API_KEY, use_vertexai=False, http_options={"base_url": server.url})


def score(judge, async_mode=False):
    metric = build("GEval", judge, evaluation_steps=["Polite?"], async_mode=async_mode)
    return metric.measure(single_turn(), _show_indicator=False)


@pytest.mark.ci_only
def test_stock_blames_the_model(server, judge):
    server.reply_with(CUT_OFF)
    with without("gemini_endings"), pytest.raises(ValueError, match="use a better evaluation model"):
        score(judge)


@pytest.mark.parametrize(
    ("reply", "async_mode", "cause"),
    [
        (CUT_OFF, False, "token limit"),
        (CUT_OFF, True, "token limit"),
        (Reply("", "filtered"), False, r"early \(SAFETY\)"),
        (Reply("", "prompt blocked"), False, r"blocked the prompt \(SAFETY\)"),
    ],
)
def test_error_names_why_the_reply_ended(server, judge, reply, async_mode, cause):
    server.reply_with(reply)
    with pytest.raises(JudgeError, match=cause):
        score(judge, async_mode)


def test_whole_reply_scores_and_plain_text_may_be_cut_off(server, judge):
    server.reply_with({"score": 7, "reason": "fine"}, Reply("Once upon", "cut off"))
    assert score(judge) == 0.7
    assert judge.generate("Tell a story.")[0] == "Once upon"
