"""The observed steps of a real LangGraph graph, under each runner."""

import pytest
from harness import RELEASE

pytestmark = [
    pytest.mark.ci_only,
    pytest.mark.skipif(RELEASE < (3, 9, 9), reason="assert_test calls the app itself"),
    pytest.mark.skipif(RELEASE >= (4, 3, 7), reason="its spans come from automatic tracing, which does not start"),
]

GRAPH = """
import os, deepeval_ext, pytest
from typing import TypedDict
from deepeval import assert_test
from deepeval.dataset import Golden
from deepeval.integrations.langchain import CallbackHandler
from deepeval.tracing import observe, update_current_span
from harness import Says
from langgraph.graph import START, StateGraph

class Judged(Says):
    def holds(self, test_case):
        if test_case.input == os.environ.get("DOWN_AT"):
            raise ConnectionError("503")
        return super().holds(test_case)

State = TypedDict("State", {"page": str, "answer": str})

@observe(metrics=[Judged("tea"), Says("green")])
def find(state):
    update_current_span(input="find", output="green tea")
    return {"page": "green tea"}

@observe(metrics=[Judged("tea")])
def write(state):
    update_current_span(input="write", output="No idea.")
    return {"answer": "No idea."}

graph = StateGraph(State).add_sequence([find, write]).add_edge(START, "find").compile()

def run():
    return graph.invoke({}, {"callbacks": [CallbackHandler()]})["answer"]

GOLDEN = Golden(input="What is there?", expected_output="tea")

def test_graph():
    run()
    assert_test(golden=GOLDEN, metrics=[Says("idea")])

def test_observed_around_it():
    observe(run)()
    assert_test(golden=GOLDEN, metrics=[Says("tea")])
"""


@pytest.fixture
def project(sandbox):
    pytest.importorskip("langgraph")
    sandbox.write("test_graph.py", GRAPH)
    return sandbox


def verdicts(case):
    steps = [("", case), *((span["name"], span) for span in case["trace"]["baseSpans"])]
    return [(name, result.get("error") or result["score"]) for name, s in steps for result in s.get("metricsData", ())]


@pytest.mark.parametrize("runner", ["pytest", "deepeval test run"])
def test_every_step_is_judged_and_so_is_the_answer_that_an_observed_function_returns(project, runner):
    project.run(*runner.split(), "test_graph.py", "--identifier", "nightly", status=1)
    [run] = project.runs()
    cases = run["testCases"]
    assert (run["identifier"], verdicts(cases[0])) == ("nightly", [("", 1), ("find", 1), ("find", 1), ("write", 0)])
    names = {span["uuid"]: span["name"] for span in cases[0]["trace"]["baseSpans"]}
    last = [span for span in cases[0]["trace"]["baseSpans"] if span.get("metricsData")][-1]
    assert names[last["parentUuid"]] == "write"
    assert (cases[1]["actualOutput"], verdicts(cases[1])[0]) == ("No idea.", ("", 0))


def test_without_the_patch_deepevals_command_passes_over_the_step_that_fails(project):
    project.run("deepeval", "test", "run", "test_graph.py::test_graph", DEEPEVAL_EXT_DISABLE="observed_calls")
    assert "write" not in dict(verdicts(project.cases()[0]))


def test_a_call_whose_parent_has_ended_is_judged(sandbox):
    suite = """
        import contextvars, deepeval_ext
        from deepeval import assert_test
        from deepeval.dataset import Golden
        from deepeval.tracing import observe
        from harness import Says

        def test_background_job():
            context = observe(lambda: contextvars.copy_context())()
            context.run(observe(metrics=[Says("tea")])(lambda: "milk"))
            assert_test(golden=Golden(input="q"), metrics=[Says("")])
    """
    sandbox.write("test_job.py", suite)
    sandbox.run("deepeval", "test", "run", "test_job.py", status=1)
    assert [score for _, score in verdicts(sandbox.cases()[0])] == [1, 0]


def test_an_outage_in_a_step_leaves_each_error_in_its_place_and_can_be_finished(project):
    project.run("pytest", "-k", "test_graph and not around", "--identifier", "broken", status=1, DOWN_AT="find")
    [case] = project.cases()
    assert [(name, error.partition(":")[0]) for name, error in verdicts(case)] == [
        ("", "Not measured"),
        ("find", "ConnectionError"),
        ("find", "Not measured"),
        ("write", "Not measured"),
    ]
    project.python(
        """
        from deepeval import assert_test
        from deepeval_ext import load_run
        from test_graph import Judged, Says

        STEPS = {"find": [Judged("tea"), Says("green")], "write": [Judged("tea")]}
        for case in load_run("broken").to_test_cases(unfinished=True):
            assert case.name in STEPS or case.expected_output == "tea"
            try:
                assert_test(case, STEPS.get(case.name, [Says("idea")]))
            except AssertionError:
                pass
        """
    )
    project.run("deepeval-ext", "merge", "results", "-o", "whole/run.json")
    [whole] = project.runs("whole")[0]["testCases"]
    assert verdicts(whole) == [("", 1), ("find", 1), ("find", 1), ("write", 0)]
