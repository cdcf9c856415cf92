"""The metrics of a LangChain tool, in a real LangGraph agent."""

import pytest
from deepeval.dataset import EvaluationDataset, Golden
from harness import RELEASE, Check
from switches import needs, off_and_on

pytestmark = [
    pytest.mark.ci_only,
    needs("tool_spans"),
    pytest.mark.skipif(RELEASE >= (4, 3, 7), reason="its spans come from automatic tracing, which does not start"),
]


def agent_with(tool):
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage, ToolMessage
    from langchain_core.outputs import ChatGeneration, ChatResult

    class Planner(BaseChatModel):
        _llm_type = "planner"

        def bind_tools(self, *args, **kwargs):
            return self

        def _generate(self, messages, **kwargs):
            calls = [{"name": "order", "args": {"number": number}, "id": number} for number in "12"]
            message = AIMessage("done", tool_calls=[] if isinstance(messages[-1], ToolMessage) else calls)
            return ChatResult(generations=[ChatGeneration(message=message)])

    return pytest.importorskip("langchain.agents").create_agent(Planner(), [tool])


@off_and_on("tool_spans", stock=[[]], ours=[["1"], ["2"]])
def test_each_call_of_a_tool_is_judged_by_its_own_answer(layer, expected):
    pytest.importorskip("langgraph")
    from deepeval.integrations.langchain import CallbackHandler, tool

    judged = []

    class Sees(Check):
        def holds(self, test_case):
            judged.append([number for number in "12" if f"no order {number}" in test_case.actual_output])
            return True

    with layer():

        @tool(metrics=[Sees()])
        def order(number: str) -> str:
            """An order's status."""
            return f"no order {number}"

        for golden in EvaluationDataset([Golden(input="q")]).evals_iterator():
            agent_with(order).invoke({"messages": [("user", golden.input)]}, {"callbacks": [CallbackHandler()]})
    assert sorted(judged) == expected
