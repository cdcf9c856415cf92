"""Runs over time: which of them are subsets, and what changed from one to the next."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from deepeval_ext.analysis.summaries.groups import split_into_groups
from deepeval_ext.analysis.summaries.totals import (
    MetricSummary,
    RunVerdict,
    Totals,
    summarise,
    totals_of_cases,
    verdict_of,
)
from deepeval_ext.results.identity import group_repeats, is_subset
from deepeval_ext.results.named_values import NamedValues, ValuesByName, differences, hyperparameters_of
from deepeval_ext.results.run import RunInfo, SavedRun


@dataclass
class TrendPoint:
    """What a trend keeps of a run, so that a folder of them need not be in memory at once."""

    file: str
    identifier: str | None
    info: RunInfo
    verdict: RunVerdict
    failed_tests: int
    cost: float | None
    cases: int
    hyperparameters: ValuesByName
    variants: list[tuple[NamedValues, Totals, list[MetricSummary]]]
    is_subset: bool = False
    changes: dict[tuple[str, str], tuple[list[str | None], list[str | None]]] = field(default_factory=dict)
    """Since the last whole run, by kind and name: a "hyperparameter", or a metric's "judge" or "threshold"."""


def point_of(file: str, run: SavedRun) -> TrendPoint:
    cases = group_repeats(run)
    groups = split_into_groups({"": cases}, None)
    return TrendPoint(
        file=file,
        identifier=run.identifier,
        info=run.info,
        verdict=verdict_of(run),
        failed_tests=len(run.failed_tests),
        cost=run.cost,
        cases=len(cases),
        hyperparameters=hyperparameters_of(run),
        variants=[(group.hyperparameters, totals_of_cases(group.cases), summarise(group.cases)) for group in groups],
    )


def mark_changes(points: Iterable[TrendPoint]) -> list[TrendPoint]:
    """The points, oldest first, each marked with what sets it apart from the last whole run before it."""
    points = list(points)
    selections = [point.info.selection for point in points if point.verdict != "interrupted"]
    whole: TrendPoint | None = None
    for point in points:
        point.is_subset = is_subset(point.info.selection, selections)
        if whole:
            _note_changes(whole, point)
        if not point.is_subset and point.verdict != "interrupted":
            whole = point
    return points


def _note_changes(before: TrendPoint, after: TrendPoint) -> None:
    (old_judges, old_thresholds), (judges, thresholds) = _judges_and_thresholds(before), _judges_and_thresholds(after)
    for kind, old, new in [("judge", old_judges, judges), ("threshold", old_thresholds, thresholds)]:
        changed = differences(old, new).items()
        after.changes |= {(kind, name): values for name, values in changed if old.get(name) and new.get(name)}
    if after.cases:  # a run that crashed before its first case may not have noted any
        changed = differences(before.hyperparameters, after.hyperparameters).items()
        after.changes = {("hyperparameter", name): values for name, values in changed} | after.changes


def _judges_and_thresholds(point: TrendPoint) -> tuple[ValuesByName, ValuesByName]:
    metrics = [metric for _, _, metrics in point.variants for metric in metrics]
    return (
        {metric.key.title: [*metric.judges] for metric in metrics},
        {metric.key.title: [f"{threshold:g}" for threshold in metric.thresholds] for metric in metrics},
    )
