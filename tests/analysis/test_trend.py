import pytest
from run_builders import case, judged, run

from deepeval_ext.analysis.summaries.trend import mark_changes, point_of


def points(*runs):
    return mark_changes([point_of("run.json", each) for each in runs])


def test_the_number_of_cases_makes_no_run_a_subset():
    for info in (None, {"selection": {}}):
        found = points(*(run((case(f"q{n}") for n in range(size)), info) for size in (20, 19, 20, 2, 2)))
        assert not any(point.is_subset for point in found)


@pytest.mark.parametrize(
    ("selections", "subsets"),
    [
        (["", "-k=a", "", "--lf"], [1, 3]),
        (["-m=eval", "-m=eval -k=a", "-m=eval"], [1]),
        (["evals", "evals/test_a.py", "evals/test_a.py::test_b[c]", "evals2"], [1, 2]),
        (["evals/a.py::test_b", "evals/a.py::test_b[c/d]"], [1]),
        (["tests", "evals", "evals"], []),
        ([None, "evals", "evals"], []),
    ],
    ids=["options", "the usual option", "paths", "parameters", "a renamed folder", "not recorded"],
)
def test_a_subset_chose_fewer_tests_than_another_run(selections, subsets):
    def chosen_by(text):
        words = (text or "").split()
        selection = {"paths": [w for w in words if w[0] != "-"], "options": [w for w in words if w[0] == "-"]}
        return run([case("q")], {} if text is None else {"selection": selection})

    assert [n for n, point in enumerate(points(*map(chosen_by, selections))) if point.is_subset] == subsets


def test_going_on_with_the_better_of_two_models_is_no_subset():
    both, one = (run([case("q", hyperparameters={"model": model}) for model in models], {}) for models in ("AB", "B"))
    first, second, third = points(both, one, one)
    assert (len(first.variants), second.is_subset, third.is_subset) == (2, False, False)
    assert second.changes == [("hyperparameter", "model", ["A", "B"], ["B"]), ("cases", "", ["2"], ["1"])]


def changes(before, after, info=None):
    return [
        tuple(filter(None, each)) for each in points(run(before, {"selection": {}}), run(after, info or {}))[1].changes
    ]


def test_a_metric_that_was_added_removed_or_edited_is_a_change():
    before = case("q", judged(1, params={"criteria": "Kind?"}), judged(1, "Old"))
    edited = judged(1, threshold=0.7, params={"criteria": "Polite?", "rubric": "0-5"}) | {"evaluationModel": "other"}
    assert changes([before], [case("q", edited, judged(1, "New"))]) == [
        ("added", "New"),
        ("removed", "Old"),
        ("judge", "Tone", ["judge"], ["other"]),
        ("threshold", "Tone", ["0.5"], ["0.7"]),
        ("param", "Tone · criteria", ["Kind?"], ["Polite?"]),
        ("param", "Tone · rubric", [None], ["0-5"]),
    ]


def test_what_only_came_or_went_with_its_cases_or_with_the_layer_is_no_edit():
    a, b = (case(fact, judged(1, params={"fact": fact})) for fact in "ab")
    assert changes([a], [a, b]) == [("cases", ["1"], ["2"])]
    assert changes([a, b, case("c", judged(1, "Other"))], [a], {"selection": {"options": ["-k a"]}}) == []
    assert points(run([case("a", judged(1))]), run([a], {}))[1].changes == []


def test_a_judge_that_changed_in_the_first_of_two_variants_is_a_change():
    def suite(*judges):
        return [case("q", judged(1) | {"evaluationModel": j}, hyperparameters={"app": n}) for n, j in enumerate(judges)]

    assert changes(suite("a", "b"), suite("c", "b")) == [("judge", "Tone", ["a", "b"], ["b", "c"])]


def test_a_judge_that_came_with_more_cases_is_a_change():
    a, b = (case(name, judged(1) | {"evaluationModel": name}) for name in "ab")
    assert changes([a], [a, b]) == [("judge", "Tone", ["a"], ["a", "b"]), ("cases", ["1"], ["2"])]
