import pytest
from run_builders import case, judged, run

from deepeval_ext.analysis.summaries.trend import mark_changes, point_of


def points(*runs):
    return mark_changes(point_of("run.json", each) for each in runs)


@pytest.mark.parametrize(
    ("sizes", "subsets"),
    [([20, 19, 20], [1]), ([20, 2, 2, 20], [1, 2]), ([20, 5], [1]), ([5, 10, 20], []), ([20, 19, 19, 19], [])],
    ids=["one left out", "twice", "the latest", "growth", "one deleted"],
)
def test_a_subset_is_told_from_a_suite_that_grew_or_lost_a_case(sizes, subsets):
    found = points(*(run(case(f"q{n}") for n in range(size)) for size in sizes))
    assert [position for position, point in enumerate(found) if point.is_subset] == subsets


def test_going_on_with_the_better_of_two_models_is_no_subset():
    both, one = (run([case("q", hyperparameters={"model": model}) for model in models], {}) for models in ("AB", "B"))
    first, second, third = points(both, one, one)
    assert (len(first.variants), second.is_subset, third.is_subset) == (2, False, False)
    assert second.changes == {("hyperparameter", "model"): (["A", "B"], ["B"])}


def test_a_changed_judge_or_threshold_is_a_change_and_a_new_metric_is_none():
    after = case("q", judged(1, threshold=0.7) | {"evaluationModel": "other"}, judged(1, "New"))
    assert points(run([case("q", judged(1))]), run([after]))[1].changes == {
        ("judge", "Tone"): (["judge"], ["other"]),
        ("threshold", "Tone"): (["0.5"], ["0.7"]),
    }
