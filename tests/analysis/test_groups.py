"""`summary`: slices, variants, and what is never pooled."""

import json
import random
from pathlib import Path

import pytest
from run_builders import case, cli, judged, result, run, save
from scipy import stats

from deepeval_ext.analysis.summaries.totals import wilson
from deepeval_ext.analysis.summaries.trend import point_of
from deepeval_ext.analysis.summaries.variants import group_runs
from deepeval_ext.report import figures
from deepeval_ext.results.identity import group_repeats


def suite(failures, size=40, **fields):
    return [case(f"q{n}", judged(n >= failures), **fields) for n in range(size)]


def groups(*arguments):
    cli("summary", *arguments, "-o", "summary.json")
    return {group["name"]: group for group in json.loads(Path("summary.json").read_bytes())["groups"]}


def figure(found, key):
    return {name: group["metrics"][0][key] for name, group in found.items()}


def verdicts(found):
    return {name: group["verdict"] for name, group in found.items()}


def test_a_group_has_its_cases_pass_rate_interval_mean_and_cost_with_errors_apart():
    results = [judged(score, evaluationCost=0.5) for score in (0.2, 0.6, 1)] + [judged(0, error="429")]
    [metric] = groups(save("run.json", [case(f"q{n}", each) for n, each in enumerate(results)]))["all"]["metrics"]
    assert (metric["cases"], metric["counts"]["errored"], metric["cost"]) == (4, 1, 1.5)
    assert (metric["pass_rate"], metric["mean_score"]) == pytest.approx((2 / 3, 0.6))
    assert (metric["low"], metric["high"]) == wilson(2 / 3, 3)


def test_a_case_is_in_the_slice_of_each_of_its_tags_and_slices_are_no_variants():
    tags = [["配送"], ["配送", "急ぎ"], None, ["配送", "急ぎ"]]
    found = groups(save("run.json", [case(f"q{n}", judged(n % 2), tags=t) for n, t in enumerate(tags)]), "--by", "tag")
    assert list(figure(found, "cases").items()) == [("配送", 3), ("急ぎ", 2), ("(none)", 1)]
    assert set(figure(found, "difference").values()) == {None}


def test_metadata_of_any_type_names_a_group():
    values = [0, False, "", ["a", "b"], {"k": 1}]
    path = save("run.json", [case(f"q{n}", result(1), metadata={"a.b": value}) for n, value in enumerate(values)])
    assert list(groups(path, "--by", "metadata.a.b")) == ["0", "false", "", "a", "b", '{"k": 1}']


@pytest.mark.parametrize("question", ["", "Summarise this"])
def test_slices_whose_cases_only_look_alike_are_no_variants(question):
    cases = [case(question, judged(n % 2), actualOutput=str(n), tags=["ab"[n % 2]]) for n in range(20)]
    assert verdicts(groups(save("run.json", cases), "--by", "tag")) == {"a": None, "b": None}


def test_each_variant_is_set_against_the_first_at_a_level_shared_among_the_comparisons():
    runs = [save(f"{n}.json", suite(failures), identifier=f"v{n}") for n, failures in enumerate([20, 19, 2, 35])]
    found = groups(*runs)
    assert verdicts(found) == {"v0": None, "v1": "cannot tell", "v2": "better", "v3": "worse"}
    expected = stats.ttest_rel(*([float(n >= f) for n in range(40)] for f in (2, 20))).confidence_interval(1 - 0.05 / 3)
    difference = figure(found, "difference")["v2"]
    assert (difference["pass_rate"], difference["low"], difference["high"]) == pytest.approx((0.45, *expected))
    assert cli("summary", *runs).out.endswith("v3 against v0, over 40 cases (worse in Tone): worse\n")


@pytest.mark.parametrize(
    ("question", "test"),
    [("q{n}", "test_a[{model}-row{n}]"), ("", "test_a[{model}-row{n}]"), ("q", "test_{n}[{model}]")],
    ids=["inputs", "outputs only", "one input in many tests"],
)
def test_a_parameter_of_the_test_makes_variants(question, test):
    def made(model, n, passed):
        params = {"model": model, "row": f"row{n}"}
        return case(question.format(n=n), judged(passed), test=test.format(n=n, model=model), params=params)

    cases = [made("small", n, n >= 10) for n in range(20)] + [made("big", n, True) for n in reversed(range(20))]
    found = groups(save("run.json", cases, {}), "--by", "pytest.model")
    assert (verdicts(found)["big"], figure(found, "difference")["big"]["cases"]) == ("better", 20)


def test_different_hyperparameters_are_never_pooled():
    cases = [
        each | {"tags": ["ab"[n % 2]]}
        for model, failures in [("small", 20), ("big", 2)]
        for n, each in enumerate(suite(failures, hyperparameters={"model": model, "k": 3}, test=f"test_{model}"))
    ]
    path = save("run.json", cases, {}, hyperparameters={"model": "big", "k": 3})
    assert figure(groups(path), "pass_rate") == {"model=small": 0.5, "model=big": 0.95}
    assert {name: group["against"] for name, group in groups(path, "--by", "tag").items()} == {
        "a · model=small": None,
        "a · model=big": "a · model=small",
        "b · model=small": None,
        "b · model=big": "b · model=small",
    }


def test_repeats_and_second_runs_are_no_more_evidence():
    repeats = [case("q", result(1), test=f"test_a[{n}-9]", repeat=n) for n in range(1, 10)]
    assert figure(groups(save("run.json", repeats, {})), "low") == {"all": wilson(1, 1)[0]}
    runs = [save(f"{n}.json", suite(3 * (n < 2)), hyperparameters={"prompt": n // 2}) for n in range(4)]
    found = groups(*runs, "--by", "hyperparameters.prompt")
    assert (figure(found, "cases"), verdicts(found)["1"]) == ({"0": 40, "1": 40}, "cannot tell")


def test_a_variant_that_is_better_in_one_metric_and_worse_in_another_cannot_be_told():
    runs = [save(f"{v}.json", [case(f"q{n}", judged(v, "A"), judged(1 - v, "B")) for n in range(9)]) for v in (0, 1)]
    assert cli("summary", *runs).out.endswith("(better in A; worse in B): cannot tell\n")


def test_where_lower_scores_are_better_a_fall_is_better():
    def biased(score):
        return [case(f"q{n}", judged(score) | {"success": True}) for n in range(9)]

    assert verdicts(groups(save("a.json", biased(0.3)), save("b.json", biased(0.1))))["b.json"] == "better"


def test_runs_of_one_name_and_a_run_with_no_cases_are_each_a_group():
    runs = [save(f"{folder}/run.json", suite(0, size), identifier="x") for folder, size in [("a", 1), ("b", 0)]]
    assert list(groups(*runs)) == list(map(str, runs))
    assert "given twice" in cli("summary", runs[0], runs[0], status=2).err


@pytest.mark.parametrize("command", ["summary", "report"])
@pytest.mark.parametrize("key", ["metadata.tier", "plan", "tag", "run.x", ""])
def test_a_key_that_no_case_has_is_refused_with_those_that_exist(command, key):
    made = case("q", result(1), metadata={"plan": 1}, test="test_a[1]", params={"n": 1})
    refusal = cli(command, save("run.json", [made], hyperparameters={"k": 1}), "--by", key, status=2).err
    assert refusal.endswith("These keys exist: hyperparameters.k, metadata.plan, pytest.n, run\n")


@pytest.mark.parametrize(("variants", "trials"), [(3, 200), pytest.param(5, 2000, marks=pytest.mark.slow)])
def test_equal_variants_are_seldom_called_better(variants, trials):
    """`pytest -s -m ""` prints the rate that docs/internals.md quotes."""
    dice = random.Random(0)

    def is_any_better():
        truths = [dice.uniform(0.35, 0.85) for _ in range(20)]
        runs = {
            str(variant): group_repeats(run(case(f"q{n}", judged(dice.gauss(t, 0.1))) for n, t in enumerate(truths)))
            for variant in range(variants)
        }
        return any(variant.standing == "better" for variant in group_runs(runs).variants.values())

    rate = sum(is_any_better() for _ in range(trials)) / trials
    print(f"\n{variants} equal variants, one called better: {rate:.1%} of {trials:,}")
    assert 0 < rate <= 0.06


def test_summary_check_and_the_trend_have_one_pass_rate():
    both = [case(f"q{n}", judged(0, "Polite"), judged(None, error="503")) for n in range(4)]
    cases = [
        *both,
        case("fine", judged(1)),
        case("down", judged(None, error="503")),
        case("odd", judged(0), flaky=True),
    ]
    found = groups(save("run.json", cases))["all"]
    assert (found["pass_rate"], found["counts"]) == (0.2, {"passed": 1, "failed": 5, "errored": 5, "flaky": 1})
    assert "20% (1 of 5)" in cli("check", "run.json", status=1).out
    assert point_of("run.json", run(cases)).variants[0][1].pass_rate == 0.2


def test_the_cases_whose_repeats_disagree_are_listed():
    scores = {"steady": (1, 0.9, None), "unsteady": (1, 0, 1)}
    cases = [case("q", judged(s, error=None if s is not None else "503"), name=n) for n in scores for s in scores[n]]
    assert "Repeats that disagree (1)\n  unsteady: q — Tone 2/3 passed" in cli("summary", save("run.json", cases)).out
    assert [each["name"] for each in groups("run.json")["all"]["disagreeing_repeats"]] == ["unsteady"]


def test_samples_that_differ_in_the_key_are_parted_by_it():
    cases = [case(f"q{n}", judged(m), name=f"g{n}", metadata={"model": m}) for m in (0, 1) for n in range(9)]
    found = groups(save("run.json", cases), "--by", "metadata.model")
    assert (figure(found, "pass_rate"), found["1"]["verdict"]) == ({"0": 0, "1": 1}, "better")


def test_the_apps_cost_and_time_stand_beside_the_judges_cost():
    cases = [case(f"q{n}", judged(1, evaluationCost=0.5), tokenCost=0.1 * n, completionTime=n) for n in (1, 2)]
    found = groups(save("run.json", [*cases, case("unknown", judged(1))]))["all"]
    assert (found["cost"], found["token_cost"], found["completion_time"]) == pytest.approx((1, 0.3, 1.5))
    _, headings, _, row, *_ = cli("summary", "run.json").out.splitlines()
    assert "Judge cost  App cost  Mean app time" in headings and row.split()[-4:] == ["$1.00", "$0.3000", "1.5", "s"]


def test_no_figure_shows_the_rounding_error_of_floats():
    assert {figures.rate(1, wilson(1, n))[-6:] for n in range(1, 300)} == {" 100%]"}
    assert {figures.rate(0, wilson(0, n))[:7] for n in range(1, 300)} == {"0% [0%,"}
    assert (figures.percent(sum([0.1] * 10)), figures.money(0.1 + 0.2, 0.3)) == ("100%", "$0.3000")
