from functools import cache
from itertools import product
from statistics import fmean

import numpy
import pytest

from deepeval_ext.analysis.labels.correction import Stratum, corrected_pass_rate
from deepeval_ext.analysis.summaries.totals import wilson


def test_a_hundred_labels_correct_the_rate_of_a_thousand():
    rate = corrected_pass_rate(Stratum(850, 50, 48), Stratum(150, 50, 15))
    assert rate == pytest.approx((0.8537, 0.7944, 0.9044), abs=1e-4)


@pytest.mark.parametrize("counts", [((850, 50, 48), (150, 50, 15)), ((20, 10, 9), (0, 0, 0)), ((9, 3, 1), (30, 5, 2))])
def test_the_interval_is_close_to_that_of_the_mixture_itself(counts):
    dice, (passes, failures) = numpy.random.default_rng(1), (Stratum(*each) for each in counts)
    w = dice.beta(passes.size + 0.5, failures.size + 0.5, 100_000)
    p1, p0 = (dice.beta(s.passed_by_person + 0.5, s.failed_by_person + 0.5, len(w)) for s in (passes, failures))
    drawn = w * p1 + (1 - w) * p0
    expected = (drawn.mean(), *numpy.quantile(drawn, [0.025, 0.975]))
    assert corrected_pass_rate(passes, failures) == pytest.approx(expected, abs=0.01)


def test_a_verdict_with_no_labels_leaves_no_rate():
    assert corrected_pass_rate(Stratum(90, 30, 30), Stratum(10, 0, 0)) is None
    assert corrected_pass_rate(Stratum(90, 0, 0), Stratum(10, 10, 0)) is None
    assert corrected_pass_rate(Stratum(90, 0, 0), Stratum(0, 0, 0)) is None


def coverage(dice, truth, judge, size, labels, runs=1000):
    """How often each interval holds the true rate. `judge` is how often it is right on good and on bad outputs."""
    good = dice.binomial(size, truth, runs)
    rightly_passed, wrongly_passed = dice.binomial(good, judge[0]), dice.binomial(size - good, 1 - judge[1])
    passed = rightly_passed + wrongly_passed
    of_failures = numpy.minimum(size - passed, numpy.maximum(labels // 2, labels - passed))
    strata = [
        zip(total.tolist(), n.tolist(), dice.hypergeometric(right, total - right, n).tolist(), strict=True)
        for total, right, n in [
            (passed, rightly_passed, labels - of_failures),
            (size - passed, good - rightly_passed, of_failures),
        ]
    ]
    corrected = cache(lambda passes, failures: corrected_pass_rate(Stratum(*passes), Stratum(*failures))[1:])
    intervals = map(corrected, *strata), (wilson(each / size, size) for each in passed.tolist())
    return [fmean(low <= truth <= high for low, high in each) for each in intervals]


@pytest.mark.ci_only
def test_the_interval_covers_the_true_rate_where_the_judges_own_does_not():
    dice = numpy.random.default_rng(0)
    truths = [0.5, 0.7, 0.8, 0.9, 0.95]
    judges = [*product([0.8, 0.9, 0.97], [0.6, 0.8, 0.95]), (0.9, 0.9), (0.7, 0.7)]
    settings = list(product(truths, judges, [200, 1000], [40, 100]))
    corrected, uncorrected = zip(*(coverage(dice, *setting) for setting in settings), strict=True)
    print(f"{len(settings)} settings: mean {fmean(corrected):.3f}, worst {min(corrected):.3f}")
    print(f"The judge's own interval: mean {fmean(uncorrected):.3f}")
    assert 0.945 < fmean(corrected) < 0.97 and min(corrected) > 0.88
    assert fmean(uncorrected) < 0.4
