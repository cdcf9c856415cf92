"""A run against any reordering, extension or stock form of itself shows no change, and a planted flip is found.

The suites are drawn from so few inputs, outputs, tests and metrics that most cases have a near twin.
"""

import copy
import random

import pytest
from run_builders import case, result, run

from deepeval_ext.analysis.gates.regression import Rules, compare

SEEDS = range(150)
TESTS = [None, None, "test_x", *(f"test_y[{name}]" for name in ("0", "1", "ja", r"\u8fd4", "case0", "case1"))]
METRICS = [
    {"name": "Mentions", "params": {"fact": "a"}},
    {"name": "Mentions", "params": {"fact": "b"}},
    {"name": "Mentions"},
    {"name": "Polite"},
    {"name": "Short", "threshold": 0.7},
    {"name": "Tone [GEval]", "params": {"criteria": "warm"}},
]


def draw_cases(dice, count):
    shared = dice.sample(METRICS, dice.randint(1, 4))
    models = dice.choice([["A"], ["A", "B"]])

    def draw():
        metrics = shared if dice.random() < 0.7 else dice.sample(METRICS, dice.randint(1, 3))
        output = dice.choice("pq")
        # As in a real check, one output always gets one score.
        results = [result(random.Random(f"{output}{metric}").choice([0, 1]), **metric) for metric in metrics]
        step = {"name": "search", "metricsData": results}
        fields = {
            "test": dice.choice(TESTS),
            "actualOutput": output,
            "expectedOutput": dice.choice([None, None, "e"]),
            "hyperparameters": {"model": dice.choice(models)},
        }
        question = dice.choice(["", "a", "b"])
        if dice.random() < 0.2:
            return case(question, trace={"toolSpans": [step]}, **fields)
        return case(question, *results, **fields)

    return [draw() for _ in range(count)]


def results_of(made):
    return made["trace"]["toolSpans"][0]["metricsData"] if "trace" in made else made["metricsData"]


def ours(cases):
    return run(cases, {})


def as_stock(cases):
    """What stock saves: no test, no params, the last hyperparameters alone, and older or no names of metrics."""
    cases = copy.deepcopy(cases)
    for made in cases:
        made.pop("pytest", None)
        last = made.pop("hyperparameters")
        for each in results_of(made):
            each.pop("extra", None)
            each["name"] = "Tone (GEval)" if each["name"] == "Tone [GEval]" else "Base Metric"
    return run(cases, hyperparameters=last)


def reordered(dice, cases):
    return copy.deepcopy(dice.sample(cases, len(cases)))


def with_metrics_reordered(dice, cases):
    cases = reordered(dice, cases)
    for made in cases:
        dice.shuffle(results_of(made))
    return cases


def extended(dice, cases):
    return reordered(dice, cases + draw_cases(dice, 3))


def with_a_new_model(dice, cases):
    others = [each | {"hyperparameters": {"model": "C"}} for each in draw_cases(dice, 6)]
    return others + reordered(dice, cases)


def with_a_new_metric(dice, cases):
    cases = reordered(dice, cases)
    for made in cases:
        results_of(made).insert(0, result(dice.choice([0, 1]), "Added", evaluationModel="judge"))
    return cases


FORMS = [
    *((ours, change) for change in (reordered, with_metrics_reordered, extended, with_a_new_model, with_a_new_metric)),
    *((as_stock, change) for change in (reordered, extended, with_a_new_metric)),
]
forms = pytest.mark.parametrize(("saved", "change"), FORMS, ids=lambda form: form.__name__)


def without_twins(cases):
    return [each | {"actualOutput": f"output {number}"} for number, each in enumerate(cases)]


@forms
def test_a_run_against_itself_shows_no_change(saved, change):
    for seed in SEEDS:
        dice = random.Random(seed)
        cases = draw_cases(dice, dice.randint(1, 10))
        if saved is as_stock:  # the file then holds nothing that tells twins apart
            cases = without_twins(cases)
        comparison = compare(saved(cases), ours(change(dice, cases)), Rules())
        moved = [pair for pair in comparison.pairs if pair.flipped or pair.lost]
        assert (comparison.verdict, len(comparison.pairs), moved) == ("passed", len(cases), []), f"seed {seed}"


@forms
def test_a_planted_flip_is_found(saved, change):
    for seed in SEEDS:
        dice = random.Random(seed)
        cases = draw_cases(dice, dice.randint(1, 10))
        if saved is as_stock or change is extended:  # or a twin that still passes could stand in for the broken case
            cases = without_twins(cases)
        broken = copy.deepcopy(cases)
        if passes := [each for made in broken for each in results_of(made) if each["success"]]:
            dice.choice(passes).update(score=0, success=False)
            assert compare(saved(cases), ours(change(dice, broken)), Rules()).verdict == "regressed", f"seed {seed}"
