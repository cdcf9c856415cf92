import concierge
import pytest
from deepeval import assert_test
from deepeval.dataset import Golden
from deepeval.integrations.langchain import CallbackHandler
from deepeval.metrics import AnswerRelevancyMetric
from deepeval.tracing import observe, update_current_span
from judge import judge
from langchain.agents import create_agent
from langchain_google_genai import ChatGoogleGenerativeAI

from deepeval_ext import ContainsMetric


@observe(metrics=[AnswerRelevancyMetric(model=judge)])
def search_handbook(question: str) -> str:
    """Find the page of the hotel's handbook that answers a guest's question."""
    page = concierge.retrieve(question)
    update_current_span(input=question, output=page)
    return page


agent = create_agent(ChatGoogleGenerativeAI(model="gemini-3.6-flash"), [search_handbook])


@pytest.mark.parametrize(("question", "fact"), [("How much is parking?", "$25"), ("May I bring my puppy?", "10 kg")])
def test_agent(question, fact):
    agent.invoke({"messages": [("user", question)]}, {"callbacks": [CallbackHandler()]})
    assert_test(golden=Golden(input=question), metrics=[ContainsMetric(fact, model=judge)])
