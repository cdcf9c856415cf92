"""What a journal says of crashes, of how the tests were chosen, and of cases that were never started."""

import json

import pytest
from jsonschema import Draft202012Validator
from run_builders import case, result
from run_schema import PUBLISHED

from deepeval_ext.results.writer import encode
from deepeval_ext.storage.assembly import Assembly

TEST = "test_app.py::test_a"
FAILED, ERRORED = result(0), result(None, error="RuntimeError: 503")


def assembled(*events, status="complete"):
    run = Assembly(map(encode, [{"start": {"id": "r", "at": 1}}, *events])).run(status, 2)
    document = json.loads(encode(run.as_written()))
    Draft202012Validator(json.loads(PUBLISHED.read_bytes())).validate(document)
    return document


def failure(error, outcome="failed", **more):
    return {"attempt": "1", "outcome": outcome, "test": TEST, "position": 0, "error": error, **more}


@pytest.mark.parametrize(
    ("saved", "failures", "listed"),
    [
        (FAILED, [failure("AssertionError: Metrics: Tone failed.")], None),
        (FAILED, [failure("assert False")], None),
        (FAILED, [failure("KeyError: 'id'", crash=True)], "KeyError: 'id'"),
        (FAILED, [failure("AssertionError: Metrics: Tone failed."), failure("assert 0", "error")], "assert 0"),
        (ERRORED, [failure("RuntimeError: 503")], None),
        (ERRORED, [failure("RuntimeError: 503"), failure("OSError: busy", "error")], "OSError: busy"),
        (ERRORED, [failure("KeyError: 'id'", crash=True)], "KeyError: 'id'"),
        (FAILED, [failure("QualityError: too low", crash=False)], None),
        (FAILED, [failure("AssertionError: in a fixture", "error", crash=False)], None),
        (result(1), [failure("assert 1 == 2", crash=False)], "assert 1 == 2"),
    ],
)
def test_only_a_failure_that_its_case_explains_is_left_out_of_the_failed_tests(saved, failures, listed):
    run = assembled({"case": case("q", saved, test="test_a"), "position": [0, 0], "attempt": "1"}, *failures)
    assert [test["error"] for test in run["failedTests"]] == ([listed] if listed else [])


def test_the_selection_is_saved_only_if_it_was_recorded():
    selection = {"paths": ["evals"], "options": ["-k refund"]}
    assert assembled({"selection": selection})["run"]["selection"] == selection
    assert "selection" not in assembled()["run"]


def handed(*inputs, **more):
    cases = [{"input": text, "actualOutput": "paid for", "metadata": {"my_key": 1}} for text in inputs]
    return {"handed": cases, "source": "s", "position": -1, **more}


def finished(index, **more):
    return {"case": case("q", result(1)), "position": [-1, index], "source": "s", "index": index, **more}


def test_a_killed_evaluate_keeps_the_cases_that_it_never_came_to_outside_its_totals():
    fields = {"fields": {"hyperparameters": {"model": "m"}}, "source": "s"}
    run = assembled(handed(*"abc", isWholeRun=True), fields, finished(1), status="interrupted")
    kept = {"actualOutput": "paid for", "metadata": {"my_key": 1}, "status": "unjudged"}
    assert run["unstartedTestCases"] == [{"input": "a", "order": 0, **kept}, {"input": "c", "order": 2, **kept}]
    assert (run["testPassed"], run["testFailed"], run["run"]["listsAllCases"]) == (1, 0, True)
    assert assembled(handed("a"), fields)["hyperparameters"] == {"model": "m"}


def test_an_evaluate_that_returned_leaves_no_unstarted_cases():
    events = [handed(*"ab"), {"handed": [], "source": "s"}]
    assert "unstartedTestCases" not in assembled(*events, finished(0))
    assert Assembly(map(encode, events)).is_empty and not Assembly([encode(handed("a"))]).is_empty


def test_unstarted_cases_have_their_test_and_go_with_an_attempt_that_was_rerun():
    event = handed("a", attempt="1", pytest={"nodeId": TEST})
    run = assembled(event, status="interrupted")
    assert run["unstartedTestCases"][0]["pytest"] == {"nodeId": TEST} and "listsAllCases" not in run["run"]
    assert "unstartedTestCases" not in assembled(event, {"attempt": "1", "outcome": "rerun"})
