"""The figures of a set of cases: as a whole, and metric by metric."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist, fmean
from typing import Literal

from deepeval_ext.analysis.pairing.cases import RepeatedCase
from deepeval_ext.analysis.pairing.direction import LOWER, directions
from deepeval_ext.results.case import MetricResult, Status
from deepeval_ext.results.result_ids import metric_name
from deepeval_ext.results.run import SavedRun

RunVerdict = Literal["interrupted", "failed", "errored", "passed", "unjudged"]
_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Totals:
    cases: int
    """Repeats of a case count once."""
    counts: dict[Status, int]
    """By status, with every repeat."""
    pass_rate: float | None
    """The share of verdicts that passed. An error is no verdict."""
    interval: tuple[float, float] | None
    cost: float | None


@dataclass(frozen=True)
class MetricSummary:
    name: str
    totals: Totals
    nothing_judged: int
    mean: float | None
    scale: tuple[float, float]
    """From 0 to 1, or as far beyond as the scores and thresholds go."""
    thresholds: list[float]
    lower_is_better: bool
    judges: list[str]


def totals_of_cases(cases: list[RepeatedCase]) -> Totals:
    statuses = [[repeat.status for repeat in case.repeats] for case in cases]
    return _totals(statuses, (repeat.cost for case in cases for repeat in case.repeats))


def summarise(cases: list[RepeatedCase]) -> list[MetricSummary]:
    by_name: dict[str, dict[RepeatedCase, list[MetricResult]]] = defaultdict(dict)
    for case in cases:
        for repeat in case.repeats:
            for _, result in repeat.results():
                by_name[metric_name(result.name)].setdefault(case, []).append(result)
    return [_summarise(name, list(results.values())) for name, results in by_name.items()]


def _summarise(name: str, cases: list[list[MetricResult]]) -> MetricSummary:
    results = [result for case in cases for result in case]
    scores = [result.score for result in results if result.score is not None and result.error is None]
    thresholds = sorted({result.threshold for result in results if result.threshold is not None})
    span = [0.0, 1.0, *thresholds, *scores]
    return MetricSummary(
        name=name,
        totals=_totals([[result.status for result in case] for case in cases], (r.evaluation_cost for r in results)),
        nothing_judged=sum(result.nothing_judged for result in results if result.extra),
        mean=fmean(scores) if scores else None,
        scale=(min(span), max(span)),
        thresholds=thresholds,
        lower_is_better=directions(results) == {LOWER},
        judges=sorted({result.evaluation_model for result in results if result.evaluation_model}),
    )


def _totals(statuses: list[list[Status]], costs: Iterable[float | None]) -> Totals:
    """report/page/totals.js counts the cases that a filter leaves in the same way, and a test holds it to that."""
    counts = Counter(status for case in statuses for status in case)
    verdicts = counts["passed"] + counts["failed"]
    rate = counts["passed"] / verdicts if verdicts else None
    # The repeats and results of one case are not independent trials, so they do not narrow the interval.
    trials = sum("passed" in case or "failed" in case for case in statuses)
    known = [cost for cost in costs if cost is not None]
    interval = None if rate is None else wilson(rate, trials)
    return Totals(len(statuses), dict(counts), rate, interval, sum(known) if known else None)


def wilson(rate: float, trials: int) -> tuple[float, float]:
    """The 95% interval of a proportion."""
    pull = _Z * _Z / trials
    centre = (rate + pull / 2) / (1 + pull)
    margin = math.sqrt(pull * rate * (1 - rate) + pull * pull / 4) / (1 + pull)
    return max(0.0, centre - margin), min(1.0, centre + margin)


def verdict_of(*runs: SavedRun) -> RunVerdict:
    cases = [case for run in runs for case in run.cases]
    statuses = {case.status for case in cases}
    if any(run.info.status == "interrupted" for run in runs):
        return "interrupted"
    if "failed" in statuses or any(run.failed_tests for run in runs):
        return "failed"
    if "errored" in statuses or any(case.is_error for case in cases):
        return "errored"
    return "passed" if "passed" in statuses else "unjudged"
