import random

import pytest
from run_builders import FIXTURES, case, result, run

from deepeval_ext import load_run
from deepeval_ext.analysis.gates.regression import Rules, compare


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
        ids = {f"case{n}": text for n, text in enumerate(expected)}
        return marked([case("", test=f"test_a[{n}]", params={"case": n}, expectedOutput=ids[n]) for n in ids])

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


def test_a_bare_number_in_a_parameter_id_is_a_value():
    def suite(*outputs):
        return [case("q", result(it == "right"), test=f"test_a[{n}]", actualOutput=it) for n, it in enumerate(outputs)]

    assert compared(suite("right", "wrong"), suite("wrong", "right")).verdict == "regressed"


def test_an_id_that_looks_like_a_position_is_a_value_if_no_parameter_has_that_name():
    def suite(*outputs):
        return [
            case("q", result(out == "right"), test=f"test_a[v{n}]", params={"prompt": f"v{n}"}, actualOutput=out)
            for n, out in enumerate(outputs)
        ]

    assert compared(suite("right", "wrong"), suite("wrong", "right")).verdict == "regressed"


def test_a_name_pairs_with_or_without_pytests_escapes():
    before = marked([case("", test=f"test_a[{name}]") for name in (r"\u8fd4", r"\u54c1")])
    after = marked([case("", test=f"test_a[{name}]") for name in "返品"])
    assert paired(before, after[::-1]) == {(0, 0), (1, 1)}


def test_cases_stay_with_their_model_when_another_hyperparameter_changes():
    def suite(prompt, models):
        return marked([case("q", hyperparameters={"model": model, "prompt": prompt}) for model in models])

    assert paired(suite("v1", "AB"), suite("v2", "CBA")) == {(0, 2), (1, 1)}


@pytest.mark.parametrize("kind", ["GEval", "Conversational GEval", "DAG"])
def test_a_metric_pairs_with_its_older_name(kind):
    comparison = compared([case("q", result(1, f"Tone ({kind})"))], [case("q", result(0, f"Tone [{kind}]"))])
    assert [(metric.name, metric.regressed) for metric in comparison.metrics] == [(f"Tone [{kind}]", True)]


def test_unnamed_metrics_pair_in_order_though_one_took_the_others_threshold():
    stock = case("q", result(1, "Base Metric", 0.5), result(0, "Base Metric", 0.7))
    assert compared([stock], [case("q", result(1, "A", 0.7), result(0, "B", 0.9))]).verdict == "passed"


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
    comparison = compare(old, new, Rules(max_errors=1))
    assert (comparison.verdict, len(comparison.pairs)) == ("passed", 3)
