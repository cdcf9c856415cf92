import json
import random
from pathlib import Path

import pytest
from run_builders import FIXTURES, case, cli, judged, result, run, save

from deepeval_ext import load_run
from deepeval_ext.analysis.gates.regression import Rules, compare
from deepeval_ext.analysis.pairing.pooling import pool_results
from deepeval_ext.results.identity import group_repeats, origin_id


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
    assert [(metric.key.name, metric.regressed) for metric in comparison.metrics] == [(f"Tone [{kind}]", True)]


def test_unnamed_metrics_pair_in_order_though_one_took_the_others_threshold():
    stock = case("q", result(1, "Base Metric", 0.5), result(0, "Base Metric", 0.7))
    assert compared([stock], [case("q", result(1, "A", 0.7), result(0, "B", 0.9))]).verdict == "passed"


def test_repeats_are_one_case_however_many_there_are():
    after = [case("q", result(n % 2), test=f"test_a[ja-{n}-4]", repeat=n) for n in range(1, 5)]
    [metric] = compared([case("q", result(1), test="test_a[ja]")], after).metrics
    assert (metric.cases, metric.score.after) == (1, 0.5)


def test_like_cases_of_one_test_keep_their_own_repeats():
    repeats = [case("", result(score), test=f"test_a[{n}-2]", repeat=n) for n in (1, 2) for score in (0, 1)]
    assert [[pooled.score for pooled in pool_results(each)] for each in compared([], repeats).new] == [[0], [1]]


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
    assert {metric.key.name: metric.score.after for metric in comparison.metrics} == {"Short": 1, "Kind": 0.5}


def test_an_agent_may_take_a_step_less_often():
    def agent(*scores):
        return [case("q", trace={"toolSpans": [{"name": "search", "metricsData": [result(s)]} for s in scores]})]

    assert compared(agent(1, 1, 1), agent(1)).verdict == "passed"
    assert compared(agent(1), agent(1, 0)).verdict == "regressed"


def test_runs_of_the_oldest_and_the_newest_release_pair():
    old, new = (load_run(FIXTURES / f"stock/{release}-single_turn.json") for release in ("2.0.9", "4.3.1"))
    comparison = compare(old, new, Rules(max_errors=1))
    assert (comparison.verdict, len(comparison.pairs)) == ("passed", 3)


def conversation(scenario, said, **fields):
    turns = [{"role": "user", "content": said}, {"role": "assistant", "content": str(random.random())}]
    return case(None, result(1), turns=turns, scenario=scenario, **fields)


def test_simulated_conversations_pair_by_their_scenario_and_their_user():
    def simulated(run_name):
        goldens = [("lost key", "calm"), ("lost key", "angry"), ("late", "calm")]
        return marked([conversation(s, f"{run_name} {s} {user}", userDescription=user) for s, user in goldens])

    assert paired(simulated("first"), simulated("second")[::-1]) == {(0, 0), (1, 1), (2, 2)}


def test_written_conversations_that_share_a_scenario_are_told_apart_by_their_turns():
    before, after = (marked([conversation("refund", said) for said in "ab"]) for _ in range(2))
    assert paired(before, after[::-1]) == {(0, 0), (1, 1)}


@pytest.mark.parametrize(
    ("fields", "is_name"),
    [
        ({"name": "refund"}, True),
        ({"test": "test_refund"}, True),
        ({"test": "test_a[refund]"}, True),
        ({"test": "test_a[faq-017]", "params": {"row": "row0"}}, True),
        ({"test": "test_a[case0]", "params": {"case": "case0"}, "name": "refund"}, True),
        ({"name": "test_case_3"}, False),
        ({"test": "test_a[case0]", "params": {"case": "case0"}}, False),
        ({"test": "test_a[case3]", "params": {"case": "case3"}}, False),
        ({"name": "test_a[case0]"}, False),
        ({"test": "test_a[3]", "params": {"n": 3}}, False),
        ({"test": "test_a[3-case0]", "params": {"n": 3, "case": "case0"}}, False),
    ],
    ids=str,
)
def test_a_reworded_case_pairs_only_by_a_name_that_the_user_gave(fields, is_name):
    comparison = compared([case("old words", result(1), **fields)], [case("new words", result(1), **fields)])
    assert (len(comparison.reworded), len(comparison.vanished)) == ((1, 0) if is_name else (0, 1))


def test_a_name_that_two_questions_have_pairs_neither():
    before, after = ([case(question, name="refund") for question in questions] for questions in ("ab", "ac"))
    assert [each.input for each in compared(before, after).vanished] == ["b"]


def test_a_reworded_case_stays_with_its_model_and_is_pointed_out():
    def suite(question, models):
        return marked([case(question, result(1), name="refund", hyperparameters={"model": m}) for m in models])

    assert paired(suite("old", "AB"), suite("new", "AB")[::-1]) == {(0, 0), (1, 1)}
    out = cli("compare", save("a.json", suite("old", "A")), save("b.json", suite("new", "A")), "-o", "c.json").out
    assert "Reworded (1)\n  refund: old → new" in out
    assert json.loads(Path("c.json").read_bytes())["reworded"][0]["before"] == "old"


@pytest.mark.parametrize(
    "make",
    [
        lambda topic: case("", result(1), expectedOutput=topic),
        lambda topic: case("", result(1), name=topic),
        lambda topic: case("", result(1), test=f"test_a[{topic}]"),
        lambda topic: case("", result(1, params={"fact": topic})),
    ],
    ids=["expected", "name", "parameter", "params"],
)
def test_with_no_input_a_deleted_case_is_not_taken_for_a_new_one(make):
    assert paired(marked([make("refund"), make("parking")]), marked([make("refund"), make("wifi")])) == {(0, 0)}


def test_the_group_that_xdist_adds_to_a_name_parts_no_pair():
    assert paired(marked([case("", test="test_a")]), marked([case("", test="test_a@db")])) == {(0, 0)}


def test_a_param_that_changed_for_every_case_parts_none():
    def suite(limit):
        return marked([case("", result(1, params={"fact": f}), result(1, "Short", params={"n": limit})) for f in "ab"])

    assert paired(suite(100), suite(120)[::-1]) == {(0, 0), (1, 1)}


def sizes(cases, info=None):
    return [len(each.repeats) for each in group_repeats(run(cases, info))]


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda n: case("q", name="refund"), [3]),
        (lambda n: case("q", name="refund", test=f"test_a[case{n}]", params={"case": f"case{n}"}), [3]),
        (lambda n: conversation("lost key", str(n), name="key"), [3]),
        (lambda n: case("q", originId="a"), [3]),
        (lambda n: case("q", name=f"test_case_{n}"), [1, 1, 1]),
        (lambda n: case("q", test="test_a"), [1, 1, 1]),
        (lambda n: case("", name="refund"), [1, 1, 1]),
        (lambda n: case("q", name="refund", test=f"test_a[{'xyz'[n]}]"), [1, 1, 1]),
        (lambda n: case("q", name="refund", hyperparameters={"model": n % 2}), [2, 1]),
        (lambda n: case("q", name="refund", expectedOutput=str(n % 2)), [2, 1]),
        (lambda n: case("q", result(1, params={"fact": n % 2}), name="refund"), [2, 1]),
    ],
    ids=[
        "name",
        "name and position",
        "scenario",
        "origin",
        "input alone",
        "test",
        "no input",
        "ID",
        "model",
        "expected",
        "params",
    ],
)
def test_repeats_are_declared(make, expected):
    assert sizes(map(make, range(3)), {}) == expected


def test_the_name_of_a_test_in_a_stock_file_declares_no_repeats():
    assert sizes([case("q", name="test_a")] * 2 + [case("q", name="refund")] * 2) == [1, 1, 2]


def test_one_bad_golden_is_one_case_however_often_it_was_sampled():
    def samples(broken):
        return [case(f"q{n}", judged(n != broken), name=f"golden {n}") for n in range(5) for _ in range(6)]

    comparison = compared(samples(None), samples(0))
    assert (len(comparison.pairs), comparison.verdict) == (5, "passed")


def test_a_case_that_was_judged_again_pairs_with_its_origin_and_not_with_its_twin():
    before = [case("q", result(n), order=n) for n in range(2)]
    again = [each | {"originId": origin_id(saved)} for each, saved in zip(before, run(before).cases, strict=True)]
    assert paired(before, again[::-1]) == {(0, 0), (1, 1)}


def test_the_id_of_an_origin_never_changes():
    [saved] = run([case("返品は?", test="test_a", order=3)]).cases
    assert origin_id(saved) == "f7ef4aec74b60042"
