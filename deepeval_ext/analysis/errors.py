"""What a run leaves unanswered, and the one word for the run as a whole."""

from collections.abc import Iterable
from typing import Literal

from deepeval_ext.results.case import Case
from deepeval_ext.results.run import Run

RunVerdict = Literal["interrupted", "failed", "errored", "passed", "unjudged"]


def is_error(case: Case) -> bool:
    """Whether the app or a metric raised, or stock saved a metric that never finished. What is flaky does not count."""
    if case.flaky or case.status == "passed":
        return False
    return case.status == "errored" or any(
        result.success is False and result.status == "unjudged" and not result.flaky for _, result in case.results()
    )


def errored_cases(cases: Iterable[Case]) -> list[Case]:
    return [case for case in cases if is_error(case)]


def error_of(case: Case) -> str | None:
    """The first cause that the case, its results or its steps give."""
    spans = case.trace.spans if case.trace else []
    causes = [case.error, *(result.error for _, result in case.results()), *(span.error for span in spans)]
    return next(filter(None, causes), None)


def verdict_of(*runs: Run) -> RunVerdict:
    cases = [case for run in runs for case in run.cases]
    statuses = {case.status for case in cases}
    if any(run.info.status == "interrupted" for run in runs):
        return "interrupted"
    if "failed" in statuses or any(run.failed_tests for run in runs):
        return "failed"
    if "errored" in statuses or errored_cases(cases):
        return "errored"
    return "passed" if "passed" in statuses else "unjudged"
