"""Runs over time: which of them left out part of the suite, and what changed from one to the next."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from itertools import accumulate
from operator import or_

from deepeval_ext.analysis.pairing.cases import RepeatedCase, group_repeats
from deepeval_ext.analysis.summaries.groups import split_into_groups
from deepeval_ext.analysis.summaries.totals import (
    MetricSummary,
    RunVerdict,
    Totals,
    summarise,
    totals_of_cases,
    verdict_of,
)
from deepeval_ext.results.named_values import NamedValues, ValuesByName, differences, hyperparameters_of
from deepeval_ext.results.run import RunInfo, SavedRun

Coverage = Counter[Hashable]
"""How many cases a run has of each input, or of each name where they have none. Far cheaper than pairing."""
_MOST_DELETED = 0.1


def coverage(cases: list[RepeatedCase]) -> Coverage:
    return Counter(case.input or case.name for case in cases)


def is_subset(cases: Coverage, earlier: Coverage, later: Coverage) -> bool:
    """Whether a run left out cases that were there before and after it. One that only lacks new cases did not."""
    had, has = earlier & later, cases & later
    return has < had or 2 * has.total() < had.total()


@dataclass
class TrendPoint:
    """What a trend keeps of a run, so that a folder of them need not be in memory at once."""

    file: str
    identifier: str | None
    info: RunInfo
    verdict: RunVerdict
    failed_tests: int
    cost: float | None
    coverage: Coverage
    hyperparameters: ValuesByName
    variants: list[tuple[NamedValues, Totals, list[MetricSummary]]]
    is_subset: bool = False
    changes: dict[tuple[str, str], tuple[list[str | None], list[str | None]]] = field(default_factory=dict)
    """Since the last whole run, by kind and name: a "hyperparameter", or a metric's "judge" or "threshold"."""
    cases_before: int | None = None
    """How many cases the last whole run had."""


def point_of(file: str, run: SavedRun) -> TrendPoint:
    cases = group_repeats(run)
    return TrendPoint(
        file=file,
        identifier=run.identifier,
        info=run.info,
        verdict=verdict_of(run),
        failed_tests=len(run.failed_tests),
        cost=run.cost,
        coverage=coverage(cases),
        hyperparameters=hyperparameters_of(run),
        variants=[
            (each.hyperparameters, totals_of_cases(each.cases), summarise(each.cases))
            for each in split_into_groups({"": cases}, None)
        ],
    )


def mark_changes(points: Iterable[TrendPoint]) -> list[TrendPoint]:
    """The points, oldest first, each marked with what sets it apart from the last whole run before it."""
    points = list(points)
    # For each run, the cases that any run after it has.
    afterwards = [*accumulate((point.coverage for point in reversed(points)), or_, initial=Coverage())][-2::-1]
    whole: TrendPoint | None = None
    for point, later in zip(points, afterwards, strict=True):
        if whole:
            cases, earlier = point.coverage, whole.coverage
            # Where no later run has the cases again, only their number tells a subset from a deletion.
            lacks_many = cases.keys() < earlier.keys() and len(cases) < (1 - _MOST_DELETED) * len(earlier)
            point.is_subset = lacks_many or is_subset(cases, earlier, later)
            point.cases_before = earlier.total()
            _note_changes(whole, point)
        if not point.is_subset and point.verdict != "interrupted":
            whole = point
    return points


def _note_changes(before: TrendPoint, after: TrendPoint) -> None:
    (old_judges, old_thresholds), (judges, thresholds) = _judging(before), _judging(after)
    for kind, old, new in [("judge", old_judges, judges), ("threshold", old_thresholds, thresholds)]:
        changed = differences(old, new).items()
        after.changes |= {(kind, name): values for name, values in changed if old.get(name) and new.get(name)}
    if after.coverage:  # a run that crashed before its first case may not have noted any
        changed = differences(before.hyperparameters, after.hyperparameters).items()
        after.changes = {("hyperparameter", name): values for name, values in changed} | after.changes


def _judging(point: TrendPoint) -> tuple[ValuesByName, ValuesByName]:
    metrics = [metric for _, _, metrics in point.variants for metric in metrics]
    return (
        {metric.name: [*metric.judges] for metric in metrics},
        {metric.name: [f"{threshold:g}" for threshold in metric.thresholds] for metric in metrics},
    )
