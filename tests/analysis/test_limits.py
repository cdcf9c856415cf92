"""`check`: the gate with no baseline."""

import pytest
from run_builders import case, cli, crashed, judged, result, save

ERROR = judged(None, error="429")


def suite(passed, failed=0, errored=0, **fields):
    results = [judged(1)] * passed + [judged(0)] * failed + [ERROR] * errored
    return [case(f"q{n}", each, **fields) for n, each in enumerate(results)]


def check(cases, flags, status, info=None, **fields):
    return cli("check", save("run.json", cases, info, **fields), *flags.split(), status=status)


@pytest.mark.parametrize(
    ("counts", "flags", "status"),
    [
        ((7, 3), "--min-pass-rate 0.7", 0),
        ((7, 3), "--min-pass-rate 70%", 0),
        ((7, 3), "--min-pass-rate 0.71", 1),
        ((7, 3), "--min-pass-rate Tone=0.71 --min-pass-rate 0.5", 1),
        ((7, 3), "--min-pass-rate 0.9 --min-pass-rate 0.5", 1),
        ((7, 3), "", 1),
        ((7, 0), "", 0),
        ((5, 0, 5), "--min-pass-rate 0.9", 2),
        ((5, 0, 5), "--min-pass-rate 0.9 --max-errors 5", 0),
        ((4, 1, 5), "--min-pass-rate 0.9", 1),
        ((0, 0, 5), "--min-pass-rate 0.9 --max-errors 5", 2),
        ((0, 0), "--min-pass-rate Tone=0.9", 2),
        ((0, 0), "--max-cost 1", 2),
    ],
)
def test_a_missed_limit_is_1_and_an_open_question_2(counts, flags, status):
    check(suite(*counts), flags, status)


def test_an_interrupted_run_and_a_failed_test_leave_the_question_open():
    assert "interrupted" in check(suite(3), "--min-pass-rate 1", 2, {"status": "interrupted"}).out
    assert "test_a — ConnectionError" in check(suite(3), "--min-pass-rate 1", 2, failedTests=[crashed("test_a")]).out
    check(suite(3), "--min-pass-rate 1 --max-errors 1", 0, failedTests=[crashed("test_a")])


def test_an_accepted_error_does_not_hide_a_failure_in_the_same_case():
    check([*suite(3), case("both", result(0, "Short"), ERROR)], "--min-pass-rate 1 --max-errors 1", 1)


def test_a_flaky_case_is_left_out_and_said_to_be():
    assert "1 flaky" in check(suite(3) + suite(0, 1, flaky=True), "--min-pass-rate 1", 0).out


def test_each_variant_must_meet_the_limit():
    cases = suite(5, 5, hyperparameters={"model": "small"}) + suite(10, hyperparameters={"model": "big"})
    assert "(model=small): 50% (5 of 10), and it must" in check(cases, "--min-pass-rate 0.7", 1, {}).out


def test_a_variant_with_no_thresholds_such_as_an_arenas_leaves_the_verdict_to_the_others():
    arena = [case("q", result(0, "Helps", threshold=None), hyperparameters={"contestant": "old"})]
    check(arena + suite(2), "", 0, {})
    check(arena + suite(1, 1), "", 1, {})
    check(arena, "", 2, {})


def test_a_rate_just_under_its_limit_is_not_shown_as_meeting_it():
    assert "66.67% (2 of 3), and it must be at least 66.7%" in check(suite(2, 1), "--min-pass-rate 0.667", 1).out


def test_cost_counts_the_spans_and_is_not_taken_for_nothing_when_unknown():
    traced = [case("q", trace={"toolSpans": [{"metricsData": [judged(1, evaluationCost=0.1)] * 3}]})]
    check(traced, "--max-cost 0.3", 0, evaluationCost=0.01)
    check(traced, "--max-cost 0.29", 1, evaluationCost=0.01)
    assert "not recorded" in check(suite(1), "--max-cost 1", 2).out
    check([case("q", result(1), judged(1, extra={"cached": True}))], "--max-cost 0", 0)


def test_a_metric_may_be_named_without_its_kind_and_may_hold_an_equals_sign():
    cases = [case("q", judged(0, "Tone (GEval)"), judged(1, "a=b"))]
    check(cases, "--min-pass-rate Tone=1", 1)
    check(cases, "--min-pass-rate a=b=1", 0)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--min-pass-rate 90", "from 0 to 1"),
        ("--min-pass-rate nan", "from 0 to 1"),
        ("--min-pass-rate Tone", "from 0 to 1"),
        ("--min-pass-rate Tome=0.9", "no such metric, only Tone"),
        ("--max-cost nan", "an amount in dollars"),
    ],
)
def test_a_limit_that_makes_no_sense_is_refused(flags, cause):
    assert cause in check(suite(1), flags, 2).err


def test_a_limit_on_cost_adds_to_the_default_and_only_one_on_a_pass_rate_replaces_it():
    cases = [case(f"q{n}", judged(n, evaluationCost=0.1), result(1, "Short")) for n in (0, 1)]
    check(cases, "--max-cost 5", 1)
    check(cases, "--max-cost 5 --min-pass-rate 0", 0)
    check(cases, "--max-cost 5 --min-pass-rate Short=1", 0)


def test_a_subset_is_said_to_be_one():
    subset = {"selection": {"paths": ["evals"], "options": ["-k refund"]}}
    assert "is a subset: it has only the tests chosen by evals -k refund" in check(suite(1), "", 0, subset).out
    assert "subset" not in check(suite(1), "", 0, {"selection": {"paths": [], "options": []}}).out


def test_cases_that_were_never_judged_are_errors():
    unstarted = [{"input": "left", "status": "unjudged"}] * 2
    assert "never judged (2)" in check(suite(3), "--max-errors 1", 2, {}, unstartedTestCases=unstarted).out
    check(suite(3), "--max-errors 2", 0, {}, unstartedTestCases=unstarted)
    cli("compare", save("old.json", suite(3)), "run.json", status=2)
