"""A real LangGraph agent is judged on its final answer."""

import json
from types import SimpleNamespace

import pytest
from harness import RELEASE
from switches import needs

from deepeval_ext.live.cases.agent_answers import replace_states_with_answers

ASKED = {"messages": [("user", "earlier"), ("assistant", "yes"), {"role": "user", "content": "注文は?"}]}
THINKS = {"type": "thinking", "thinking": "発送済み"}


def judged(output, given=ASKED):
    replace_states_with_answers(trace := SimpleNamespace(input=given, output=output, root_spans=[], tools_called=None))
    return trace.input, trace.output


def test_the_answer_is_the_text_of_the_last_message_or_the_structured_response():
    from langchain_core.messages import AIMessage, ToolMessage

    answer, returned = AIMessage([THINKS, {"type": "text", "text": "不明"}]), ToolMessage("不明", tool_call_id="1")
    in_otel = {"role": "assistant", "parts": [{"type": "text", "content": "不明"}, {"type": "tool_call", "id": "1"}]}
    for last in (answer, answer.model_dump(), returned, in_otel):
        assert judged({"messages": ["q", last]}) == ("注文は?", "不明")
    assert judged({"messages": [returned], "structured_response": {"状態": None}})[1] == '{"状態":null}'
    assert judged({"messages": [answer]}, {"messages": "注文は?"}) == ("注文は?", "不明")
    assert judged(answer, "q") == ("q", "不明")


@pytest.mark.parametrize(
    "output", ["text", None, {"answer": "a"}, {"messages": [("user", "q")], "answer": "a"}, {"messages": 3}, [1]]
)
def test_any_other_output_is_left_alone(output):
    assert judged(output) == (ASKED, output)


@pytest.mark.parametrize(("integration", "expected"), [("LangChain", "done"), (None, {"answer": "a"})])
def test_the_outer_functions_result_replaces_a_graphs_state_but_not_an_output_that_the_user_set(integration, expected):
    def span(name, parent, output, children=(), **more):
        return SimpleNamespace(
            name=name, uuid=name, parent_uuid=parent, output=output, children=children, metrics=None, **more
        )

    inner = span("inner", "outer", state := {"answer": "a"}, integration=integration)
    outer = span("outer", None, "done", [inner])
    replace_states_with_answers(trace := SimpleNamespace(output=state, root_spans=[outer], tools_called=None))
    assert trace.output == expected


AGENT = """
import contextvars, deepeval_ext, pytest
from deepeval import assert_test
from deepeval.dataset import EvaluationDataset, Golden
from deepeval.evaluate.configs import AsyncConfig
from deepeval.integrations.langchain import CallbackHandler
from deepeval.tracing import observe
from harness import RELEASE, Says
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

class Model(GenericFakeChatModel):
    def bind_tools(self, *args, **kwargs):
        return self

def order_status(number: str) -> str:
    "Look an order up."
    return "発送済み"

def agent(question, **config):
    call = {"name": "order_status", "args": {"number": "A-1"}, "id": "1"}
    model = Model(messages=iter([AIMessage("", tool_calls=[call]), AIMessage("分かりません。")]))
    invoke = create_agent(model, [order_status]).invoke
    # In a context of its own: DeepEval's handler leaves a finished span as the current one, which breaks the next test.
    return contextvars.copy_context().run(invoke, {"messages": [("user", question)]}, config)

def loop(name, run_async, **options):
    dataset = EvaluationDataset([Golden(input="注文A-1は?", name=name)])
    return dataset.evals_iterator(async_config=AsyncConfig(run_async=run_async), **options)

@pytest.mark.parametrize("run_async", [True, True, False])
def test_traced(run_async):
    for golden in loop("traced", run_async, metrics=[Says("発送済み")]):
        agent(golden.input, callbacks=[CallbackHandler()])

def test_observed():
    for golden in loop("observed", True):
        observe(metrics=[Says("発送済み")])(agent)(golden.input)

@pytest.mark.skipif(RELEASE < (3, 9, 9), reason="assert_test calls the app itself")
@pytest.mark.xfail(raises=AssertionError)
def test_asserted():
    observe(agent)("注文A-1は?")
    assert_test(golden=Golden(input="注文A-1は?"), metrics=[Says("発送済み")])
"""


@needs("agent_answers")
@pytest.mark.ci_only
@pytest.mark.parametrize(("off", "score"), [("agent_answers", 1), ("", 0)], ids=["patch off", "patch on"])
def test_an_agent_is_not_credited_with_what_its_tool_returned(sandbox, off, score):
    pytest.importorskip("langgraph")
    sandbox.write("test_agent.py", AGENT)
    sandbox.run("pytest", "test_agent.py", DEEPEVAL_EXT_DISABLE=off)
    sandbox.run("deepeval-ext", "export", "-o", "rows.jsonl")
    rows = list(map(json.loads, (sandbox.path / "rows.jsonl").read_text(encoding="utf-8").splitlines()))
    assert [row["score"] for row in rows[:3]] == [score] * 3
    if not off:
        assert {row["actual_output"] for row in rows} == {"分かりません。"}
        assert RELEASE < (3, 9, 9) or sandbox.cases()[-1]["status"] == "failed"  # that of `assert_test`
        assert rows[0]["id"] in [row["id"] for row in rows[1:]]
        assert "発送済み" in str(sandbox.cases()[0]["trace"]["toolSpans"])
