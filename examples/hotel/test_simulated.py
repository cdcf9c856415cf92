import concierge
from deepeval import assert_test
from deepeval.dataset import ConversationalGolden
from deepeval.simulator import ConversationSimulator
from deepeval.test_case import Turn
from judge import judge

from deepeval_ext import ContainsMetric


def reply(input: str) -> Turn:
    return Turn(role="assistant", content=concierge.chat(input))


def test_a_guest_with_a_car():
    golden = ConversationalGolden(scenario="駐車場の料金を知りたい", expected_outcome="駐車場の料金が分かる")
    simulator = ConversationSimulator(model_callback=reply, simulator_model=judge, language="Japanese")
    [conversation] = simulator.simulate([golden], max_user_simulations=3)
    assert_test(conversation, [ContainsMetric("1泊3,000円", model=judge)])
