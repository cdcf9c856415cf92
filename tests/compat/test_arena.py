"""`compare()`, with a judge that speaks HTTP by itself."""

import re

import deepeval
import pytest
from asking import CALL_COST, HandWritten, Server
from builtin_metrics import Params
from deepeval import metrics, test_case
from harness import RELEASE
from providers import plausible
from switches import needs, observed_without, outcome

pytestmark = needs("arena")
BOTH_MODES = pytest.mark.parametrize("run_async", [True, False], ids=["async", "sync"])


def prefer_umbrellas(request):
    if "winner" not in request.fields:
        return plausible(request, rewritten_reason="傘を勧めている。")
    assert "crash" not in request.prompt
    helpful = re.findall(r'"(\w+)": "\{[^}]*umbrella', request.prompt)
    return {"winner": helpful[-1] if helpful else "a draw", "reason": "why"}


@pytest.fixture(scope="module")
def server():
    with Server() as server:
        server.answer = prefer_umbrellas
        yield server


def contest(long="Take an umbrella.", name="long"):
    def contestant(name, output, **more):
        return test_case.Contestant(
            name=name, test_case=test_case.LLMTestCase(input="天気?", actual_output=output), **more
        )

    return test_case.ArenaTestCase([contestant("short", "Rain."), contestant(name, long, hyperparameters={"k": 3})])


def compare(server, contests, kind=None, name="compare()", settings=None, run_async=True, show=True, **errors):
    from deepeval.evaluate.configs import AsyncConfig, DisplayConfig, ErrorConfig

    server.requests.clear()
    given = {"criteria": "Which helps?", "evaluation_params": [Params.ACTUAL_OUTPUT]} | (settings or {})
    metric = (kind or metrics.ArenaGEval)(name="Helps", model=HandWritten(server), **given)
    configs = AsyncConfig(run_async=run_async), DisplayConfig(show_indicator=show), ErrorConfig(**errors)
    return deepeval.compare(contests, metric, name, *configs)


def with_a_template(server):
    from deepeval.metrics.arena_g_eval.arena_g_eval import ArenaGEvalTemplate

    class Mine(ArenaGEvalTemplate):
        @staticmethod
        def generate_evaluation_steps(**_):
            return "My own words."

    compare(server, [contest()], settings={"evaluation_template": Mine})
    return "My own words." in server.requests[0].prompt


def with_a_subclass(server):
    class Mine(metrics.ArenaGEval):
        async def a_measure(self, *args, **kwargs):
            self.winner, self.success = "short", True
            return self.winner

    return compare(server, [contest()], Mine)


# Each has a probe, stock's outcome and ours.
FAULTS = {
    "no progress bars": (lambda server: compare(server, [contest()], show=False), {}, {"long": 1}),
    "a subclass": (with_a_subclass, {"long": 1}, {"short": 1}),
    "a rubric for each case": (lambda server: compare(server, [contest()] * 3) and len(server.requests), 9, 7),
    "a name like markup": (lambda server: compare(server, [contest(name="[/x]")]), "MarkupError", {"[/x]": 1}),
    "ignore_errors": (
        lambda server: compare(server, [contest("crash"), contest()], ignore_errors=True),
        "HTTPStatusError",
        {"long": 1},
    ),
    **({"a template": (with_a_template, False, True)} if RELEASE >= (4,) else {}),
}


@pytest.fixture(scope="module")
def on_stock(server, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("stock"))
        return observed_without(
            ["arena", "recording"], {name: lambda row=row: row[0](server) for name, row in FAULTS.items()}
        )


@pytest.mark.parametrize("name", FAULTS)
def test_fault_and_its_cure(name, on_stock, server):
    probe, stock, ours = FAULTS[name]
    assert (on_stock[name], outcome(lambda: probe(server))) == (stock, ours)


@BOTH_MODES
def test_it_is_saved_with_a_case_for_each_contestant(server, saved, capsys, run_async):
    assert compare(server, [contest()] * 2, name="天気", run_async=run_async, show=False) == {"long": 2}
    [run] = saved()
    assert (run["identifier"], run["evaluationCost"]) == ("天気", pytest.approx(5 * CALL_COST))
    assert [
        (case["hyperparameters"], case["status"], case["metricsData"][0]["score"]) for case in run["testCases"]
    ] == [
        ({"contestant": "short"}, "unjudged", 0),
        ({"contestant": "long", "k": "3"}, "unjudged", 1),
    ] * 2
    result = run["testCases"][0]["metricsData"][0]
    assert (result["reason"], result.keys() & {"threshold", "success"}) == ("傘を勧めている。", set())
    printed = capsys.readouterr().out
    assert "Judge calls: 5 sent ($0.0003)" in printed and "Comparing" not in printed
    assert "costOutsideCases" not in run


@BOTH_MODES
def test_a_contest_with_no_winner_is_an_error_and_the_others_are_judged(server, saved, run_async):
    contests = [contest("Snow."), contest(None), contest()]
    assert compare(server, contests, run_async=run_async, skip_on_missing_params=True) == {"long": 1}
    cases = saved()[0]["testCases"]
    assert [case["status"] for case in cases[::2]] == ["errored", "skipped", "unjudged"]
    assert "the winner 'a draw'" in cases[0]["metricsData"][0]["error"]


def test_what_was_judged_before_a_crash_is_kept(server, saved):
    assert outcome(lambda: compare(server, [contest(), contest("crash")], run_async=False)) == "HTTPStatusError"
    [run] = saved()
    assert (run["run"]["status"], [case["status"] for case in run["testCases"][::2]]) == (
        "interrupted",
        ["unjudged", "errored"],
    )


@pytest.mark.ci_only
def test_it_joins_the_run_of_deepevals_command_but_not_the_table_that_is_uploaded(sandbox):
    sandbox.write(
        "test_app.py",
        """
        import deepeval_ext, re
        from builtin_metrics import build, case_for
        from deepeval import assert_test, compare
        from harness import Says, answers
        from judges import Scripted

        def test_arena():
            judge = Scripted(winner=lambda prompt: re.findall(r'"arena_test_cases": \\{\\s*"(\\w+)"', prompt)[-1])
            assert compare([case_for("ArenaGEval")], build("ArenaGEval", judge))

        def test_answer():
            assert_test(answers("tea")[0], [Says("tea")])
        """,
    )
    output = sandbox.run("deepeval", "test", "run", "test_app.py")
    assert [case.get("hyperparameters") for case in sandbox.cases()] == [
        {"contestant": "old"},
        {"contestant": "new"},
        None,
    ]
    assert "Says" in output and "Arena GEval" not in output.partition("Test Results")[2]
