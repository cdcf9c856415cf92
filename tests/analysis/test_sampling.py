from statistics import fmean

import pytest
from run_builders import case, result, run

from deepeval_ext.analysis.labels.sampling import Population, draw_sample


def results(passes, failures):
    cases = [case(f"q{n}", result(n < passes)) for n in range(passes + failures)]
    return Population(run([*cases, case("broken", result(None, error="429"))]), []).by_metric["Tone", ""]


@pytest.mark.parametrize(
    ("passes", "failures", "size", "expected"),
    [(90, 40, 60, (30, 30)), (90, 4, 60, (56, 4)), (4, 90, 60, (4, 56)), (5, 3, 60, (5, 3)), (9, 9, 5, (3, 2))],
)
def test_a_sample_is_half_failures_as_far_as_there_are_any(passes, failures, size, expected):
    verdicts = [each.passed for each in draw_sample(results(passes, failures), size)]
    assert (verdicts.count(True), verdicts.count(False)) == expected


def test_a_sample_is_from_all_over_the_run_and_neither_its_order_nor_its_ids_give_a_verdict_away():
    everything = results(1900, 100)
    sample = draw_sample(everything, 200)
    assert 800 < fmean(int(each.case.input[1:]) for each in sample if each.passed) < 1100
    assert 85 < fmean(position for position, each in enumerate(sample) if each.passed) < 115
    for verdict in (True, False):
        assert 6 < fmean(int(each.id[1], 16) for each in sample if each.passed is verdict) < 9
    assert {each.id for each in draw_sample(everything[::-1], 60)} < {each.id for each in sample}
