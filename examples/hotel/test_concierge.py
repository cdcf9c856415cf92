"""A RAG suite, a conversation and an agent. Some cases fail on purpose, and more of them with RETRIEVER=words."""

import concierge
import deepeval
import pytest
from deepeval import assert_test
from deepeval.dataset import Golden
from deepeval.metrics import FaithfulnessMetric, KnowledgeRetentionMetric
from deepeval.test_case import ConversationalTestCase, LLMTestCase, Turn
from rule_judge import RuleJudge

from deepeval_ext import Metric

# The question, and what its answer must state.
QUESTIONS = {
    "breakfast": ("When is breakfast?", "7:00"),
    "checkout": ("What time is checkout?", "11:00"),
    "parking": ("How much is parking?", "$25"),
    "gym": ("When does the gym close?", "never"),
    "shuttle": ("Is there an airport shuttle?", "30 minutes"),
    "pets": ("May I bring my puppy?", "10 kg"),
    "laundry": ("How long does laundry take?", "18:00"),
    "wifi": ("What is the wifi password?", "key card"),
    "朝食": ("朝食は何時からですか？", "7時"),
    "チェックアウト": ("チェックアウトは何時ですか？", "11時"),
    "駐車場": ("駐車場はいくらですか？", "3,000円"),
    "大浴場": ("大浴場は何時まで入れますか？", "24時"),
    "バス": ("空港行きのバスはありますか？", "30分"),
    "ペット": ("ペットと泊まれますか？", "10kg"),
    "クリーニング": ("クリーニングはいつ戻りますか？", "18時"),
    "荷物": ("到着前に荷物を預けられますか？", "フロント"),
    "キャンセル": ("キャンセルはいつまで無料ですか？", "前日"),
    "ランドリー": ("コインランドリーはどこですか？", "5階"),
    "浴衣": ("浴衣はどこにありますか？", "エレベーター前"),
    "自転車": ("自転車は借りられますか？", "800円"),
}


@deepeval.log_hyperparameters
def hyperparameters():
    return {"retriever": concierge.RETRIEVER}


class States(Metric):
    threshold = 1.0

    def __init__(self, fact):
        self.fact = fact

    def measure(self, test_case):
        self.score = float(self.fact in test_case.actual_output)
        self.reason = f"“{self.fact}” is {'in' if self.score else 'missing from'} the answer."
        return self.score


@pytest.mark.parametrize("topic", QUESTIONS)
def test_question(topic):
    question, fact = QUESTIONS[topic]
    answer, page = concierge.answer(question)
    language = "English" if question.isascii() else "日本語"
    case = LLMTestCase(input=question, actual_output=answer, retrieval_context=[page], tags=[language])
    assert_test(case, [States(fact), FaithfulnessMetric(model=RuleJudge(), threshold=0.7, include_reason=False)])


def test_conversation():
    turns = []
    for message in ["512号室の者です。", "朝食は何時からですか？", "部屋にタオルを届けてください。"]:
        turns += [Turn(role="user", content=message), Turn(role="assistant", content=concierge.chat(message))]
    retention = KnowledgeRetentionMetric(model=RuleJudge(), threshold=1, include_reason=False)
    assert_test(ConversationalTestCase(turns=turns, tags=["日本語"]), [retention])


@pytest.mark.parametrize(
    ("request_text", "fact"),
    [("Booking A-17: how much is parking?", "$25"), ("予約B-02です。駐車場はいくらですか？", "3,000円")],
    ids=["parking", "駐車場"],
)
def test_agent(request_text, fact):
    concierge.agent(request_text)
    assert_test(golden=Golden(input=request_text), metrics=[States(fact)])
