"""A broken run is finished without its app: `to_test_cases(unfinished=True)`, `evaluate`, and `merge`."""

import json
from pathlib import Path

import pytest
from harness import Says, evaluate
from run_builders import case, cli, crashed, result, save

from deepeval_ext import load_run

pytestmark = pytest.mark.filterwarnings("ignore:Some cases are not as they were")


def says(score, phrase="fine", **fields):
    return result(score, "Says", params={"phrase": phrase}, **fields)


DOWN = says(None, error="503")


def broken(cases, status="complete", info=(), **fields):
    about = {"id": "broken", "status": status, "finishedAt": "2020-01-01T00:00:00Z", **dict(info)}
    return save("broken.json", cases, about, **fields)


def unstarted(*questions, **fields):
    return [
        {"input": q, "actualOutput": "fine", "status": "unjudged", "order": n, **fields}
        for n, q in enumerate(questions)
    ]


def finish(path="broken.json", only=slice(None), phrase="fine", into="whole.json"):
    evaluate(load_run(path).to_test_cases(unfinished=True)[only], [Says(phrase)])
    cli("merge", path, ".deepeval-ext/runs", "-o", into)
    return load_run(into)


def test_only_what_a_metric_left_open_is_given_back():
    app_raised = case("app raised", DOWN, error="agent raised: KeyError", trace={"status": "ERRORED"})
    cases = [case("passed", says(1)), case("failed", says(0)), case("errored", DOWN, tokenCost=0.5), app_raised]
    again = load_run(broken(cases, unstartedTestCases=unstarted("never"))).to_test_cases(unfinished=True)
    assert [each.input for each in again] == ["errored", "never"]
    assert getattr(again[0], "token_cost", 0.5) == 0.5  # which DeepEval 2.0 lacks


def test_an_outage_under_pytest_is_finished_in_place():
    cases = [case("same", DOWN if n % 2 else says(1), test=f"test_a[{n}]", order=n) for n in range(4)]
    broken(cases, hyperparameters={"model": "m"}, info={"git": {"commit": "abc"}, "selection": {"paths": ["evals"]}})
    whole = finish()
    assert [(each.name, each.status) for each in whole.cases] == [(f"test_a[{n}]", "passed") for n in range(4)]
    assert (whole.hyperparameters, whole.info.selection.paths) == ({"model": "m"}, ["evals"])
    assert [each.first_error for each in whole.superseded_test_cases] == ["503", "503"]
    cli("check")
    cli("compare", "broken.json", "whole.json", "--max-errors", 2)


def test_of_twins_only_the_one_that_errored_is_replaced():
    broken([case("q", says(0)), case("q", DOWN)])
    assert [each.status for each in finish().cases] == ["failed", "passed"]


def test_what_was_not_judged_again_stands_and_is_paid_for_once():
    others = [result(0, "Polite", evaluationCost=1), says(0, "please", evaluationCost=2)]
    broken([case("q", *others, DOWN | {"evaluationCost": 4}), case("r", DOWN, result(None, "Other", error="503"))])
    whole = finish()
    assert [[each.status for _, each in saved.results()] for saved in whole.cases] == [
        ["failed", "failed", "passed"],
        ["errored", "passed"],
    ]
    cli("merge", "broken.json", ".deepeval-ext/runs", "whole.json", "-o", "again.json")
    assert (whole.cost, load_run("again.json").cost, whole.test_failed) == (7, 7, 2)


def test_a_verdict_is_not_replaced_by_the_answer_to_another_question():
    broken([case("q", says(0, "please"), result(None, "Other", error="503"))])
    assert finish().cases[0].verdict == "failed"


def test_a_step_is_judged_again_on_its_own_input_and_output():
    steps = [
        {"name": "search", "input": "query", "output": "found", "retrievalContext": ["a"], "metricsData": [DOWN]},
        {"name": "answer", "metricsData": [says(1)]},
    ]
    [step] = load_run(broken([case("q", trace={"baseSpans": steps})])).to_test_cases(unfinished=True)
    assert (step.name, step.input, step.actual_output, step.retrieval_context) == ("search", "query", "found", ["a"])
    [whole] = finish(phrase="found").cases
    assert [(name, each.status) for name, each in whole.results()] == [("search", "passed"), ("answer", "passed")]
    assert (whole.input, whole.status) == ("q", "passed")


def test_a_killed_evaluate_is_complete_only_once_all_of_it_is_judged():
    broken([case("a", says(1))], "interrupted", {"listsAllCases": True}, unstartedTestCases=unstarted(*"bcc"))
    half = finish(only=slice(2), into="half.json")
    assert (half.info.status, len(half.cases), len(half.unstarted_test_cases)) == ("interrupted", 3, 1)
    whole = finish("half.json")
    assert (whole.info.status, [each.input for each in whole.cases]) == ("complete", [*"abcc"])
    assert "unstartedTestCases" not in json.loads(Path("whole.json").read_bytes())
    cli("check", "whole.json")


def test_a_run_that_may_lack_tests_stays_interrupted():
    broken([case("q", DOWN, test="test_a")], "interrupted")
    assert finish().info.status == "interrupted"


def test_a_test_that_died_in_evaluate_is_cleared_and_a_crash_is_not():
    left = unstarted("a", "b", pytest={"nodeId": "test_app.py::test_died"})
    broken(
        [case("q", DOWN, test="test_a")], unstartedTestCases=left, failedTests=[crashed("test_a"), crashed("test_died")]
    )
    assert [test.node_id for test in finish().failed_tests] == ["test_app.py::test_a"]


def test_the_commit_of_the_run_that_finished_it_does_not_matter():
    path = broken([case("q", DOWN)], info={"git": {"commit": "abc"}})
    evaluate(load_run(path).to_test_cases(unfinished=True), [Says("fine")])
    [again] = load_run().as_written()["testCases"]
    cli("merge", path, save("again.json", [again], {"git": {"commit": "def"}}), "-o", "whole.json")
    whole = load_run("whole.json")
    assert (whole.info.git.commit, whole.test_passed) == ("abc", 1)


def test_a_label_that_was_given_again_replaces_its_classifiers_error():
    kept, failed = {"name": "Mood", "label": "calm", "success": True}, {"name": "Topic", "error": "503"}
    path = broken([case("q", classifications=[kept, failed])])
    evaluate(load_run(path).to_test_cases(unfinished=True), [Says("fine")])
    [again] = load_run().as_written()["testCases"]
    again["classifications"] = [{"name": "Topic", "label": "tea", "success": True}]
    cli("merge", path, save("again.json", [again]), "-o", "whole.json")
    [whole] = load_run("whole.json").cases
    assert ([each.label for each in whole.classifications], whole.status) == (["calm", "tea"], "passed")
