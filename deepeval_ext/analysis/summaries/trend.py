"""Runs over time: which of them are subsets, and what changed from one to the next."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from deepeval_ext.analysis.summaries.groups import split_into_groups
from deepeval_ext.analysis.summaries.totals import (
    MetricSummary,
    RunVerdict,
    Totals,
    summarise,
    totals_of_cases,
    verdict_of,
)
from deepeval_ext.results.identity import group_repeats, is_subset, metric_key
from deepeval_ext.results.named_values import NamedValues, ValuesByName, differences, hyperparameters_of
from deepeval_ext.results.questions import question_of
from deepeval_ext.results.run import CASE_LISTS, SavedRun
from deepeval_ext.results.saved_object import as_text

Kind = Literal["hyperparameter", "judge", "threshold", "param", "added", "removed", "commit", "cases"]
_Settings = dict[tuple[Kind, str], set[str | None]]
"""The values that a metric's judge, its threshold and each of its params take, under the name of such a change."""


class Change(NamedTuple):
    kind: Kind
    name: str = ""
    before: list[str | None] | None = None
    after: list[str | None] | None = None


@dataclass
class TrendPoint:
    """What a trend keeps of a run, so that a folder of them need not be in memory at once."""

    name: str
    run: SavedRun
    """Without its cases."""
    verdict: RunVerdict
    cost: float | None
    cases: int
    hyperparameters: ValuesByName
    metrics: dict[str, _Settings]
    """By their titles."""
    variants: list[tuple[NamedValues, Totals, list[MetricSummary]]]
    is_subset: bool = False
    changes: list[Change] = field(default_factory=list)
    """Since the last whole run."""

    @property
    def is_whole(self) -> bool:
        return not self.is_subset and self.verdict != "interrupted"


def point_of(file: str, run: SavedRun) -> TrendPoint:
    cases = group_repeats(run)
    groups = split_into_groups({"": cases}, None)
    metrics: dict[str, _Settings] = {}
    for case in run.cases:
        for step, result in case.results():
            settings = metrics.setdefault(title := metric_key(case, step, result).title, defaultdict(set))
            if result.evaluation_model:
                settings["judge", title].add(result.evaluation_model)
            if result.threshold is not None:
                settings["threshold", title].add(f"{result.threshold:g}")
            for name, value in question_of(result).items():
                settings["param", f"{title} · {name}"].add(as_text(value))
    return TrendPoint(
        name=run.identifier or file,
        run=SavedRun.model_construct(**{name: value for name, value in run if name not in CASE_LISTS}),
        verdict=verdict_of(run),
        cost=run.cost,
        cases=len(cases),
        hyperparameters=hyperparameters_of(run),
        metrics=metrics,
        variants=[(group.hyperparameters, totals_of_cases(group.cases), summarise(group.cases)) for group in groups],
    )


def mark_changes(points: list[TrendPoint]) -> list[TrendPoint]:
    """The points, oldest first, each marked with what sets it apart from the last whole run before it."""
    selections = [point.run.info.selection for point in points if point.verdict != "interrupted"]
    whole: TrendPoint | None = None
    for point in points:
        point.is_subset = is_subset(point.run.info.selection, selections)
        point.changes = list(_changes(whole, point)) if whole else []
        whole = point if point.is_whole else whole
    return points


def _changes(before: TrendPoint, after: TrendPoint) -> Iterator[Change]:
    if after.cases:  # a run that crashed before its first case may not have noted any
        for name, values in differences(before.hyperparameters, after.hyperparameters).items():
            yield Change("hyperparameter", name, *values)
    yield from (Change("added", title) for title in after.metrics if title not in before.metrics)
    if after.is_whole:
        yield from (Change("removed", title) for title in before.metrics if title not in after.metrics)
    yield from _edits(before, after)
    old, new = (point.run.info.git for point in (before, after))
    if old and new and old.commit != new.commit:
        yield Change("commit", "", [old.commit[:7]], [new.commit[:7]])
    if after.is_whole and after.cases != before.cases:
        yield Change("cases", "", [f"{before.cases:,}"], [f"{after.cases:,}"])


def _edits(before: TrendPoint, after: TrendPoint) -> Iterator[Change]:
    # Stock, and each release, records other parts of a question.
    is_recorded_alike = len({(point.run.is_stock, point.run.result_id_version) for point in (before, after)}) == 1
    for title in filter(before.metrics.__contains__, after.metrics):
        was, now = before.metrics[title], after.metrics[title]
        for kind, name in was | now:
            had, has = was.get((kind, name), {None}), now.get((kind, name), {None})
            if None in had | has and not (kind == "param" and is_recorded_alike):
                continue
            gone, came = had - has, has - had
            if kind != "param" and had != has:
                yield Change(kind, name, sorted(had, key=str), sorted(has, key=str))
            # A param may differ from case to case, so a value that only came or went may have done so with its case.
            elif (gone and came) or ((gone or came) and before.cases == after.cases):
                yield Change(kind, name, sorted(gone or had, key=str), sorted(came or has, key=str))
