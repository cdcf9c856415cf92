"""Finishing a run without its app: what is left to judge, and how the new results take the place of the old."""

from deepeval_ext.results.case import MetricResult, PytestItem, SavedCase
from deepeval_ext.results.identity import origin_id, pair_results
from deepeval_ext.results.questions import subject_of
from deepeval_ext.results.run import SavedRun

_STEP_KEYS = {"name", "expectedOutput", "context", "retrievalContext", "toolsCalled", "expectedTools"}


def unfinished_cases(run: SavedRun) -> list[SavedCase]:
    return [part for case in run.cases for part in unfinished_parts(case)] + run.unstarted_test_cases


def unfinished_parts(case: SavedCase) -> list[SavedCase]:
    """The case, and each of its steps as a case, if a metric gave no answer on it. An app that raised left none."""
    if case.error is not None:
        return [] if case.trace else [case]
    parts = [case] if any(result.has_no_answer for step, result in case.results() if not step) else []
    for number, span in enumerate(case.trace.spans if case.trace else ()):
        if any(result.has_no_answer for result in span.metrics_data or ()):
            fields = {key: value for key, value in span.as_written().items() if key in _STEP_KEYS}
            fields |= {"input": span.question, "actualOutput": span.answer, "hyperparameters": case.hyperparameters}
            parts.append(SavedCase.model_validate(fields | {"originId": f"{origin_id(case)}/{number}"}))
    return parts


def with_new_results(origin: SavedCase, again: SavedCase) -> tuple[SavedCase, SavedCase | None]:
    """The origin with the results of `again` in place of those that they answer, and a case with the replaced ones."""
    # The test's outcome was that of the old results.
    test = {"pytest": PytestItem.model_validate(origin.pytest.as_written({"outcome"}))} if origin.pytest else {}
    if not (origin.results() or origin.trace):
        return again.model_copy(update={"order": origin.order, "hyperparameters": origin.hyperparameters, **test}), None
    case = origin.model_copy(update=test, deep=True)
    step = origin_id(again).partition("/")[2]
    span = case.trace.spans[int(step)] if step and case.trace else None
    old = (span.metrics_data or []) if span else case.own_results
    replaced = _answered_again(old, again.own_results)
    (span or case).metrics_data = [result for result in old if id(result) not in replaced] + again.own_results
    earlier = {"status": origin.status, "success": origin.success, "evaluation_cost": None}
    superseded = again.model_copy(update=earlier | {"metrics_data": list(replaced.values())})
    if again.classifications:
        labels, classifiers = case.classifications or [], {each.name for each in again.classifications}
        case.classifications = [each for each in labels if each.name not in classifiers] + again.classifications
        superseded.classifications = [each for each in labels if each.name in classifiers]
    if case.error is not None and not case.trace:
        case.error = again.error
    case.success = None
    case.status = case.status_from_results()
    case.success = case.status not in ("failed", "errored") and not case.is_error
    if (cost := case.cost) is not None:
        case.evaluation_cost = cost
    return case, superseded if superseded.results() else None


def _answered_again(old: list[MetricResult], new: list[MetricResult]) -> dict[int, MetricResult]:
    """By their `id`. An error is replaced by any namesake, but a verdict only by one that looks for the same."""
    return {
        id(was): was
        for was, now in pair_results(old, new, lambda result: ("", result))
        if was.has_no_answer or not was.params or subject_of(was.params) == subject_of(now.params)
    }
