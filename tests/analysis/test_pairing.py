import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from run_builders import FIXTURES, case, result, run

from deepeval_ext import load_run
from deepeval_ext.analysis.gate import Rules, compare


def compared(before, after):
    return compare(run(before), run(after), Rules())


def paired(before, after):
    """The `order` of each pair of cases, which these tests use as a marker that pairing does not look at."""
    return {(pair.before.first.order, pair.after.first.order) for pair in compared(before, after).pairs}


def marked(cases):
    return [each | {"order": number, "actualOutput": f"never the same {id(each)}"} for number, each in enumerate(cases)]


@pytest.mark.parametrize(
    "make",
    [
        lambda n: case(f"question {n}", result(1), name=f"test_case_{n}"),
        lambda n: case("", result(1), test=f"test_{n}"),
        lambda n: case("", result(1), name=f"name {n}"),
        lambda n: case("", result(1), test=f"test_a[topic{n + 1}]"),
        lambda n: case("", result(1), test=f"test_a[{'xyz'[n]}]", name="shared"),
        lambda n: case("", result(1), expectedOutput=f"answer {n}"),
        lambda n: case("", result(1, params={"fact": n, "threshold": random.random()})),
        lambda n: case("q", result(1), hyperparameters={"model": n}),
        lambda n: case(
            None,
            result(1),
            turns=[{"role": "user", "content": f"q{n}"}, {"role": "assistant", "content": str(random.random())}],
        ),
    ],
    ids=[
        "input",
        "test",
        "name",
        "parameter",
        "named parameter",
        "expected",
        "params",
        "hyperparameters",
        "user turns",
    ],
)
def test_reordered_cases_are_told_apart(make):
    before, after = marked(list(map(make, range(3)))), marked(list(map(make, range(3))))
    assert paired(before, after[::-1]) == {(0, 0), (1, 1), (2, 2)}


def test_pytests_own_numbers_are_positions():
    def suite(*expected):
        return marked([case("", result(1), test=f"test_a[case{n}]", expectedOutput=e) for n, e in enumerate(expected)])

    assert paired(suite("x", "y"), suite("new", "x", "y")) == {(0, 1), (1, 2)}


def test_a_changed_parameter_id_or_name_does_not_part_a_case_with_its_own_input():
    assert paired(marked([case("q", test="test_a[old]")]), marked([case("q", test="test_a[new]")])) == {(0, 0)}


def test_one_input_in_another_test_is_another_case():
    assert paired([case("q", test="test_a")], [case("q", test="test_b")]) == set()


def test_a_named_case_is_not_stood_in_for_by_another():
    before, after = (marked([case("", name=name) for name in names]) for names in ("ab", "bc"))
    assert paired(before, after) == {(1, 0)}


def test_cases_that_nothing_tells_apart_pair_in_order():
    assert paired(marked([case(""), case("")]), marked([case(""), case(""), case("")])) == {(0, 0), (1, 1)}


CASES = st.builds(
    lambda question, test, output, score: case(question, result(score), test=test, actualOutput=f"{output}{score}"),
    st.sampled_from(["", "a", "b"]),
    st.sampled_from([None, "test_x", "test_y[case0]", "test_y[case1]", "test_y[ja]"]),
    st.sampled_from("pq"),
    st.sampled_from([0, 1]),
)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(CASES, max_size=8), st.lists(CASES, max_size=3), st.randoms(use_true_random=False))
def test_inserting_and_reordering_changes_nothing(cases, inserted, dice):
    after = dice.sample(cases + inserted, len(cases + inserted))
    comparison = compared(cases, after)
    assert (len(comparison.pairs), len(comparison.new), comparison.vanished) == (len(cases), len(inserted), [])
    assert not [pair for pair in comparison.pairs if pair.flipped]


def test_repeats_are_one_case_however_many_there_are():
    after = [case("q", result(n % 2), test=f"test_a[ja-{n}-4]", repeat=n) for n in range(1, 5)]
    [metric] = compared([case("q", result(1), test="test_a[ja]")], after).metrics
    assert (metric.cases, metric.score.after) == (1, 0.5)


def test_like_cases_of_one_test_keep_their_own_repeats():
    repeats = [case("", result(score), test=f"test_a[{n}-2]", repeat=n) for n in (1, 2) for score in (0, 1)]
    assert [[check.score for check in each.checks] for each in compared([], repeats).new] == [[0], [1]]


def test_repeats_in_a_stock_file_are_known_by_their_names():
    stock = [case("q", result(1), name=f"test_a[{n}-3]") for n in (1, 2, 3)] + [case("q", name="test_b[2-3]")]
    assert [(each.name, len(each.repeats)) for each in compared([], stock).new] == [("test_a", 3), ("test_b[2-3]", 1)]


def test_namesakes_pair_by_their_params():
    def mentions(*facts):
        return [case("q", *(result(score, params={"fact": fact}) for fact, score in facts))]

    comparison = compared(mentions(("a", 1), ("b", 0)), mentions(("new", 0), ("b", 0), ("a", 1)))
    assert (comparison.verdict, comparison.metrics[0].score.difference) == ("passed", 0)
    assert compared(mentions(("a", 1), ("b", 0)), mentions(("a", 0), ("b", 1))).verdict == "regressed"


@pytest.mark.parametrize("added", [[], [result(0, "Added", evaluationModel="judge")]], ids=["same", "one added"])
def test_a_stock_baseline_serves_after_the_import_is_added(added):
    stock = [
        case("", result(1, "Base Metric"), result(n, "Base Metric"), name=f"test_a[{t}]") for n, t in enumerate("xy")
    ]
    ours = [case("", *added, result(1, "Short"), result(n, "Kind"), test=f"test_a[{t}]") for n, t in enumerate("xy")]
    comparison = compared(stock, ours[::-1])
    assert comparison.verdict == "passed"
    assert {metric.name: metric.score.after for metric in comparison.metrics} == {"Short": 1, "Kind": 0.5}


def test_an_agent_may_take_a_step_less_often():
    def agent(*scores):
        return [case("q", trace={"toolSpans": [{"name": "search", "metricsData": [result(s)]} for s in scores]})]

    assert compared(agent(1, 1, 1), agent(1)).verdict == "passed"
    assert compared(agent(1), agent(1, 0)).verdict == "regressed"


def test_runs_of_the_oldest_and_the_newest_release_pair():
    old, new = (load_run(FIXTURES / f"stock/{release}-single_turn.json") for release in ("2.0.9", "4.3.1"))
    comparison = compare(old, new, Rules())
    assert (comparison.verdict, len(comparison.pairs)) == ("passed", 3)
