"""The figures of one run, metric by metric."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import fmean

from deepeval_ext.analysis.cases import RepeatedCase
from deepeval_ext.analysis.checks import Check
from deepeval_ext.analysis.direction import LOWER, directions
from deepeval_ext.analysis.stats import wilson
from deepeval_ext.results.case import MetricResult

BINS = 20


@dataclass(frozen=True)
class Histogram:
    low: float
    high: float
    bins: list[dict[str, int]]
    """The number of results in each bin, by status."""


@dataclass(frozen=True)
class MetricSummary:
    name: str
    counts: dict[str, int]
    pass_rate: float | None
    interval: tuple[float, float] | None
    mean: float | None
    thresholds: list[float]
    lower_is_better: bool
    judges: list[str]
    histogram: Histogram | None


def summarise(cases: list[RepeatedCase]) -> list[MetricSummary]:
    by_name: dict[str, list[Check]] = defaultdict(list)
    for case in cases:
        for check in case.checks:
            by_name[check.name].append(check)
    return [_summarise(name, checks) for name, checks in by_name.items()]


def _summarise(name: str, checks: list[Check]) -> MetricSummary:
    results = [result for check in checks for result in check.results]
    counts = Counter(result.status for result in results)
    judged = len(results) - counts["unjudged"]
    rate = counts["passed"] / judged if judged else None
    scored = [(result.score, result) for result in results if result.score is not None and result.error is None]
    thresholds = sorted({result.threshold for result in results if result.threshold is not None})
    return MetricSummary(
        name=name,
        counts={str(status): count for status, count in counts.items()},
        pass_rate=rate,
        # Repeats of a case are not independent trials, so they do not narrow the interval.
        interval=None if rate is None else wilson(rate, sum(check.passed is not None for check in checks)),
        mean=fmean([score for score, _ in scored]) if scored else None,
        thresholds=thresholds,
        lower_is_better=directions(results) == {LOWER},
        judges=sorted({result.evaluation_model for result in results if result.evaluation_model}),
        histogram=_histogram(scored, thresholds) if scored else None,
    )


def _histogram(scored: list[tuple[float, MetricResult]], thresholds: list[float]) -> Histogram:
    span = [0.0, 1.0, *thresholds, *(score for score, _ in scored)]
    low, high = min(span), max(span)
    bins: list[dict[str, int]] = [{} for _ in range(BINS)]
    for (score, status), count in Counter((score, result.status) for score, result in scored).items():
        # Rounded, or a score of exactly 0.35 could land in the bin below its threshold.
        counts = bins[min(BINS - 1, int(round((score - low) / (high - low) * BINS, 9)))]
        counts[status] = counts.get(status, 0) + count
    return Histogram(low, high, bins)
