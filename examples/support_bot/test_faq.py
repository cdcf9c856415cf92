import pytest
from bot import answer
from checks import Concise, Mentions
from deepeval import assert_test

from deepeval_ext import LLMTestCase

QUESTIONS = {
    "refund-en": ("Can I get a refund?", ["14 days", "receipt"]),
    "shipping-en": ("How much is shipping?", ["free", "$50"]),
    "password-en": ("I lost my password.", ["Forgot password"]),
    "shipping-ja": ("送料はいくらですか？", ["送料無料", "2営業日"]),
    # Fails on purpose: the test expects 30 days, and the FAQ says 14.
    "refund-ja": ("返金はいつまで可能ですか？", ["30日", "レシート"]),
}


@pytest.mark.parametrize(("question", "facts"), QUESTIONS.values(), ids=QUESTIONS)
def test_answer(question, facts):
    case = LLMTestCase(input=question, actual_output=answer(question))
    assert_test(case, [*map(Mentions, facts), Concise(max_characters=120)])
