"""What a run records only so that the page and the review can show it."""

import pytest
from run_builders import cli, review_data

from deepeval_ext import load_run

SUITE = """
    import builtin_metrics, pytest
    import deepeval_ext
    from deepeval import assert_test
    from deepeval.test_case import ConversationalTestCase, MCPServer, MCPToolCall, Turn
    from judges import Scripted
    from app import answer

    class Whole(deepeval_ext.ContainsMetric):
        requires_trace = True

    @pytest.fixture
    def database():
        raise ConnectionError("no database")

    def test_app():
        answer()

    def test_fixture(database):
        pass

    @pytest.mark.skip
    @pytest.mark.parametrize("n", [1, 2])
    def test_marked(n):
        pass

    def test_skips_itself():
        pytest.skip()

    def test_dag():
        assert_test(builtin_metrics.single_turn(), [builtin_metrics.build("DAGMetric", Scripted(), threshold=0)])

    def test_mcp():
        turn = Turn(role="assistant", content="Found.")
        turn.mcp_tools_called = [MCPToolCall(name="look", args={"password": "hunter22"}, result="14 days")]
        chat = ConversationalTestCase(turns=[turn], mcp_servers=[MCPServer(server_name="shop")])
        assert_test(chat, [Whole("found", model=Scripted(conveyed=True))])
"""


@pytest.mark.ci_only
def test_a_run_has_where_tests_failed_which_were_skipped_and_what_a_judge_was_given(sandbox):
    sandbox.write("test_suite.py", SUITE)
    sandbox.write("app.py", "import json\n\ndef answer():\n    json.loads('')\n")
    sandbox.run("pytest", "test_suite.py", status=1)
    [file] = sandbox.run_files()
    run = load_run(file)
    assert [test.location for test in run.failed_tests] == ["app.py:4", "test_suite.py:14"]
    cli("merge", file, "-o", "merged.json")
    assert all("3 tests were skipped" in cli("summary", each).out for each in (file, "merged.json"))

    dag, item = review_data(file, "--review", 2)["items"]
    assert dag["asks"]["dag_questions"] == ["List the facts.", "Which topic?", "Polite?"]
    assert item["case"]["mcp"]["mcp_servers"][0]["server_name"] == "shop"
    assert item["case"]["turns"][0]["mcp"] == {
        "mcp_tools_called": [{"name": "look", "args": {"password": "***"}, "result": "14 days"}]
    }
    extra = run.cases[1].own_results[0].extra
    assert extra["readsTrace"] and "question" not in extra
