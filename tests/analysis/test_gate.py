import random

import pytest
from run_builders import case, crashed, judged, result, run
from scipy import stats

from deepeval_ext.analysis.gates.regression import Rules, compare
from deepeval_ext.analysis.pairing.t_test import paired_change
from deepeval_ext.analysis.summaries.totals import wilson


def suite(scores, metric=judged, **fields):
    return [case(f"q{n}", metric(score, **fields)) for n, score in enumerate(scores)]


def gate(before, after, **rules):
    return compare(run(before), run(after), Rules(**rules))


def lower_is_better(score, **fields):
    return judged(score, **fields) | {"success": score <= fields.get("threshold", 0.5)}


def test_the_t_test_and_its_interval_agree_with_scipys():
    dice = random.Random(1)
    before, after = [dice.random() for _ in range(12)], [dice.random() - 0.1 for _ in range(12)]
    change = paired_change(list(zip(before, after, strict=True)), alpha=0.01)
    assert change.p == pytest.approx(stats.ttest_rel(after, before, alternative="less").pvalue)
    assert change.interval == pytest.approx(stats.ttest_rel(after, before).confidence_interval(0.98))


@pytest.mark.parametrize(("passes", "trials"), [(0, 1), (7, 10), (50, 50)])
def test_wilsons_interval_agrees_with_scipys(passes, trials):
    expected = stats.binomtest(passes, trials).proportion_ci(method="wilson")
    assert wilson(passes / trials, trials) == pytest.approx(expected)


@pytest.mark.parametrize(("cases", "verdict"), [(2, "passed"), (3, "regressed")])
def test_an_equal_drop_in_every_case_has_a_quarter_chance_each(cases, verdict):
    before = [0.7, 0.8, 0.9][:cases]
    comparison = gate(suite(before), suite([score - 0.1 for score in before]))
    assert (comparison.verdict, comparison.metrics[0].score.p) == (verdict, 0.25**cases)


def test_the_limit_is_shared_among_the_metrics_that_gate():
    def cases(score, other):
        return [case(f"q{n}", judged(score), other) for n in range(3)]

    for other, verdict in [(judged(1, "B"), "passed"), (judged(1, "B", flaky=True), "regressed")]:
        assert gate(cases(0.9, other), cases(0.8, other)).verdict == verdict


def test_an_improvement_passes():
    assert gate(suite([0.2] * 10), suite([0.9] * 10)).verdict == "passed"


def test_one_broken_check_is_a_regression_unless_there_is_noise():
    before, after = [1] * 20, [0] + [1] * 19
    assert gate(suite(before, result), suite(after, result)).verdict == "regressed"
    assert gate(suite(before, result), suite(after, result), min_drop=0.5).verdict == "regressed"
    assert gate(suite(before, result), suite(after, result), noisy={"Tone"}).verdict == "passed"
    assert gate(suite(before), suite(after)).verdict == "passed"
    asked = {"extra": {"judge": {"calls": 1}}}
    assert gate(suite(before, result, **asked), suite(after, result, **asked)).verdict == "passed"


@pytest.mark.parametrize(("others", "verdict"), [((1, 1), "regressed"), ((1, 0), "passed")])
def test_repeats_that_disagree_show_that_a_check_is_noisy(others, verdict):
    def repeated(name, scores):
        return [case(name, result(score), test=f"{name}[{n}-2]", repeat=n) for n, score in enumerate(scores, 1)]

    steady = repeated("test_b", others)
    assert gate(repeated("test_a", (1, 1)) + steady, repeated("test_a", (0, 0)) + steady).verdict == verdict


GOOD, BAD = [0.9] * 20, [0.1] * 20


def with_errors(scores, errors):
    """The first few results carry an error, and the score that a metric may have set before it raised."""
    return suite([0] * errors, error="429") + suite(scores)[errors:]


@pytest.mark.parametrize(
    ("before", "after", "accepted", "verdict"),
    [
        (suite(GOOD), with_errors(GOOD, 20), 0, "inconclusive"),
        (suite(GOOD), with_errors(GOOD, 20), 20, "inconclusive"),
        (with_errors(GOOD, 20), suite(BAD), 0, "inconclusive"),
        (suite(GOOD), with_errors(GOOD, 8), 7, "inconclusive"),
        (suite(GOOD), with_errors(GOOD, 8), 8, "passed"),
        (with_errors(GOOD, 3), suite(GOOD), 2, "inconclusive"),
        (with_errors(GOOD, 3), with_errors(GOOD, 3), 3, "passed"),
        (suite(GOOD[:19]), suite(GOOD[:19]) + with_errors(GOOD, 20)[19:], 0, "inconclusive"),
        (suite(GOOD), with_errors(BAD, 3), 0, "regressed"),
    ],
    ids=["outage", "all accepted", "old outage", "too many", "accepted", "in baseline", "in both", "new", "rest fell"],
)
def test_an_error_is_no_verdict(before, after, accepted, verdict):
    assert gate(before, after, max_errors=accepted).verdict == verdict


def test_a_stock_metric_that_never_ran_is_an_error_and_a_flaky_one_that_raised_is_none():
    never_ran = case("q1", {"name": "Tone", "threshold": 0.5, "success": False})
    assert gate(suite([1, 1], result), [*suite([1], result), never_ran]).verdict == "inconclusive"
    flaky = case("q0", judged(1), judged(None, "Other", error="429", flaky=True), success=True)
    assert gate(suite([1]), [flaky]).verdict == "passed"


def test_an_error_in_one_repeat_neither_lowers_the_case_nor_makes_its_check_noisy():
    def repeated(*results):
        return [case("q", each, test=f"test_a[{n}-2]", repeat=n) for n, each in enumerate(results, 1)]

    before, error = repeated(result(1), result(1)), result(None, error="timeout")
    assert gate(before, repeated(result(1), error), max_errors=1).verdict == "passed"
    assert gate(before, repeated(result(0), error), max_errors=1).verdict == "regressed"


def test_a_failed_test_is_an_error_in_either_run():
    whole, broken = run(suite([1])), run(suite([1]), failedTests=[crashed("test_plain")])
    for runs in [(whole, broken), (broken, whole), (broken, broken)]:
        assert compare(*runs, Rules(allow_missing=True)).verdict == "inconclusive"
        assert compare(*runs, Rules(max_errors=1)).verdict == "passed"


def test_the_cases_that_a_crash_took_along_are_errors_each_and_are_not_missing():
    before = run([*suite([1]), *(case(question, judged(1), test="test_a") for question in "abc")])
    comparison = compare(before, run(suite([1]), failedTests=[crashed("test_a")]), Rules(max_errors=3))
    assert (comparison.errors, len(comparison.vanished), comparison.verdict) == (3, 3, "passed")


def test_a_classifier_gates_by_its_verdicts():
    def classified(success):
        label = {"name": "Intent", "label": "refund", "success": success, "evaluationModel": "judge"}
        return [case(f"q{n}", classifications=[label]) for n in range(5)]

    assert gate(classified(True), classified(False)).verdict == "regressed"


def test_an_interval_stays_within_what_is_possible():
    assert paired_change([(1, 0)] * 19 + [(1, 1)], alpha=0.025).interval == (-1, pytest.approx(-0.845, abs=1e-3))
    assert paired_change([(10, 0)] * 19 + [(10, 10)], alpha=0.025).interval[1] == pytest.approx(-8.45, abs=1e-2)


@pytest.mark.parametrize(("score", "verdict"), [(0.3, "regressed"), (0.1, "passed")])
def test_a_rise_is_the_regression_where_lower_is_better(score, verdict):
    assert gate(suite([0.2] * 9, lower_is_better), suite([score] * 9, lower_is_better)).verdict == verdict


@pytest.mark.parametrize(("score", "verdict"), [(0.9, "passed"), (0.1, "regressed")])
def test_a_reversed_metric_is_judged_by_its_pass_rate(score, verdict):
    comparison = gate(suite([0.1] * 9, lower_is_better), suite([score] * 9))
    assert (comparison.verdict, comparison.metrics[0].direction) == (verdict, None)


def test_a_reversed_strict_metric_that_now_passes_is_no_regression():
    assert gate(suite([0] * 9 + [1], lower_is_better, threshold=0), suite([1] * 10, threshold=1)).verdict == "passed"


def test_a_failure_with_a_good_score_does_not_hide_the_direction():
    vetoed = [case("vetoed", judged(0.9) | {"success": False})]
    assert gate(suite([0.9] * 9) + vetoed, suite([0.6] * 9) + vetoed).verdict == "regressed"


@pytest.mark.parametrize("fields", [{"flaky": True}, {"threshold": None}])
def test_flaky_metrics_and_those_with_no_threshold_are_shown_but_do_not_gate(fields):
    comparison = gate(suite([1] * 9, result, **fields), suite([0] * 9, result, **fields))
    assert (comparison.verdict, comparison.metrics[0].score.difference) == ("passed", -1)


def test_a_flaky_case_does_not_gate():
    assert gate([case("q", result(1))], [case("q", result(0), flaky=True)]).verdict == "passed"


@pytest.mark.parametrize(("min_drop", "verdict"), [(0.02, "regressed"), (0.03, "passed")])
def test_min_drop_lets_a_small_drop_pass(min_drop, verdict):
    assert gate(suite([0.9] * 9), suite([0.88] * 9), min_drop=min_drop).verdict == verdict


def test_min_drop_forgives_the_failures_that_a_small_drift_causes_and_no_others():
    assert gate(suite([0.51] * 9), suite([0.49] * 9), min_drop=0.03).verdict == "passed"
    assert gate(suite([0.6] * 18), suite([0.3, 0.88] * 9), min_drop=0.03).verdict == "regressed"


def test_a_changed_judge_threshold_or_param_still_pairs_and_is_pointed_out():
    after = suite([1], result, threshold=0.6, evaluationModel="other", params={"fact": "b"})
    [metric] = gate(suite([1], params={"fact": "a"}), after).metrics
    assert metric.changed == {
        "judge": ("judge", "other"),
        "threshold": (0.5, 0.6),
        "params": ({"fact": "a"}, {"fact": "b"}),
    }


@pytest.mark.parametrize(
    "last",
    [[], [case("q1", status="skipped")], [case("q1", judged(1, "Other"))]],
    ids=["case", "skipped", "metric"],
)
def test_what_vanished_leaves_the_question_open(last):
    assert gate(suite([1, 1]), suite([1]) + last).verdict == "inconclusive"
    assert gate(suite([1, 1]), suite([1]) + last, allow_missing=True).verdict == "passed"


def test_nothing_in_common_and_interruption_cannot_be_allowed():
    assert gate(suite([1]), [case("other", judged(1))], allow_missing=True).verdict == "inconclusive"
    whole, cut = run(suite([1])), run(suite([1]), {"status": "interrupted"})
    for runs in [(whole, cut), (cut, whole)]:
        assert compare(*runs, Rules(allow_missing=True)).verdict == "inconclusive"


def test_a_regression_outranks_an_open_question():
    assert gate(suite([1, 1], result), suite([0], result)).verdict == "regressed"
