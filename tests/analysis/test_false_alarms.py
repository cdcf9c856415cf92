"""The gate on simulated runs. `pytest -s -m ""` prints the rates that docs/internals.md quotes."""

import random

import pytest
from run_builders import case, judged, result, run

from deepeval_ext.analysis.gates.regression import Rules, compare


def alarm_rate(title, make_runs, trials, **rules):
    dice = random.Random(0)
    rate = sum(compare(*make_runs(dice), Rules(**rules)).verdict == "regressed" for _ in range(trials)) / trials
    print(f"\n{title}: {rate:.1%} of {trials:,}")
    return rate


def judged_runs(cases, metrics, drop=0.0, drift=0.0):
    """Each case has a true score per metric, near the threshold, which the judge misses by an sd of 0.1."""

    def make(dice):
        truths = [[dice.uniform(0.35, 0.85) for _ in range(metrics)] for _ in range(cases)]
        for shift in (dice.gauss(0, drift), dice.gauss(-drop, drift)):
            scores = ([min(1, max(0, dice.gauss(truth + shift, 0.1))) for truth in row] for row in truths)
            yield run(case(f"q{n}", *(judged(s, f"m{m}") for m, s in enumerate(row))) for n, row in enumerate(scores))

    return make


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("cases", "metrics", "trials"),
    [(5, 1, 1000), (20, 1, 1000), (5, 10, 400), slow(20, 10, 2000), slow(100, 1, 2000), slow(100, 10, 2000)],
)
def test_noise_alone_raises_an_alarm_in_at_most_about_one_run_in_twenty(cases, metrics, trials):
    rate = alarm_rate(f"false alarms, {cases} cases, {metrics} metrics", judged_runs(cases, metrics), trials)
    assert 0.01 <= rate <= 0.055


@pytest.mark.parametrize(("cases", "trials", "least"), [slow(5, 1000, 0.15), (20, 300, 0.78), (100, 30, 1)])
def test_a_drop_of_a_tenth_is_caught(cases, trials, least):
    assert alarm_rate(f"caught, {cases} cases", judged_runs(cases, 1, drop=0.1), trials) >= least


def test_repeats_or_noisy_quiet_a_check_on_an_app_that_varies():
    def runs(repeats):
        def one(dice):
            return run(
                case(f"q{n}", result(float(dice.random() > 0.02)), test=f"test_a[{r}-{repeats}]", repeat=r)
                for n in range(20)
                for r in range(1, repeats + 1)
            )

        return lambda dice: (one(dice), one(dice))

    assert alarm_rate("a varying app", runs(1), 200) > 0.25
    assert alarm_rate("with two repeats", runs(2), 200) < 0.05
    assert alarm_rate("with --noisy", runs(1), 200, noisy={"Tone"}) < 0.05


@pytest.mark.slow
def test_min_drop_quiets_a_judge_that_drifts():
    drifting = judged_runs(1000, 1, drift=0.01)
    assert alarm_rate("a drifting judge", drifting, 400) > 0.2
    assert alarm_rate("with --min-drop 0.03", drifting, 400, min_drop=0.03) < 0.05
