"""The figures of a set of cases: as a whole, and metric by metric."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from deepeval_ext.analysis.cases import RepeatedCase
from deepeval_ext.analysis.direction import LOWER, directions
from deepeval_ext.analysis.stats import wilson
from deepeval_ext.results.case import MetricResult, Status
from deepeval_ext.results.result_ids import metric_name


@dataclass(frozen=True)
class Tally:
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
    tally: Tally
    nothing_judged: int
    mean: float | None
    scale: tuple[float, float]
    """From 0 to 1, or as far beyond as the scores and thresholds go."""
    thresholds: list[float]
    lower_is_better: bool
    judges: list[str]


def tally_cases(cases: list[RepeatedCase]) -> Tally:
    statuses = [[repeat.status for repeat in case.repeats] for case in cases]
    return _tally(statuses, (repeat.cost for case in cases for repeat in case.repeats))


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
        tally=_tally([[result.status for result in case] for case in cases], (r.evaluation_cost for r in results)),
        nothing_judged=sum(result.nothing_judged for result in results if result.extra),
        mean=fmean(scores) if scores else None,
        scale=(min(span), max(span)),
        thresholds=thresholds,
        lower_is_better=directions(results) == {LOWER},
        judges=sorted({result.evaluation_model for result in results if result.evaluation_model}),
    )


def _tally(statuses: list[list[Status]], costs: Iterable[float | None]) -> Tally:
    """report/page/tally.js counts the cases that a filter leaves in the same way, and a test holds it to that."""
    counts = Counter(status for case in statuses for status in case)
    verdicts = counts["passed"] + counts["failed"]
    rate = counts["passed"] / verdicts if verdicts else None
    # The repeats and results of one case are not independent trials, so they do not narrow the interval.
    trials = sum("passed" in case or "failed" in case for case in statuses)
    known = [cost for cost in costs if cost is not None]
    interval = None if rate is None else wilson(rate, trials)
    return Tally(len(statuses), dict(counts), rate, interval, sum(known) if known else None)
