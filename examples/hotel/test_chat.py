import concierge
from deepeval import assert_test
from deepeval.metrics import KnowledgeRetentionMetric
from deepeval.test_case import ConversationalTestCase, Turn
from judge import judge


def test_remembers_the_room():
    turns = []
    for message in ["512号室の者です。", "朝食は何時からですか？", "部屋にタオルを届けてください。"]:
        turns += [Turn(role="user", content=message), Turn(role="assistant", content=concierge.chat(message))]
    assert_test(ConversationalTestCase(turns=turns), [KnowledgeRetentionMetric(model=judge, threshold=1)])
