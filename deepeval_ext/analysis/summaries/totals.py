"""The figures of a set of cases: as a whole, and metric by metric. Every pass rate is worked out here."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import NormalDist, fmean
from typing import Literal

from deepeval_ext.analysis.pairing.direction import LOWER, directions
from deepeval_ext.analysis.pairing.pooling import PooledResult, pool_results
from deepeval_ext.results.case import MetricResult, SavedCase, Status
from deepeval_ext.results.identity import MetricKey, RepeatedCase, metric_key
from deepeval_ext.results.run import SavedRun

RunVerdict = Literal["interrupted", "failed", "errored", "passed", "unjudged"]
_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Totals:
    cases: int
    """Repeats of a case count once."""
    counts: dict[str, int]
    """By status, with every repeat."""
    passed: int
    verdicts: int
    """The passes and failures that are in the pass rate."""
    pass_rate: float | None
    interval: tuple[float, float] | None
    cost: float | None
    """Of the judges."""
    token_cost: float | None = None
    """Of the app."""
    completion_time: float | None = None
    """The app's mean."""


@dataclass(frozen=True)
class MetricSummary:
    key: MetricKey
    totals: Totals
    nothing_judged: int
    mean: float | None
    scale: tuple[float, float]
    """From 0 to 1, or as far beyond as the scores and thresholds go."""
    thresholds: list[float]
    lower_is_better: bool
    judges: list[str]


def count_cases(cases: list[SavedCase]) -> Counter[str]:
    """By verdict. A case that failed one metric and errored in another is counted under both."""
    counts = Counter[str](case.verdict for case in cases)
    return counts + Counter("errored" for case in cases if case.status == "errored" and case.verdict == "failed")


def totals_of_cases(cases: list[RepeatedCase]) -> Totals:
    repeats = [repeat for case in cases for repeat in case.repeats]
    verdicts = [[repeat.verdict for repeat in case.repeats if not repeat.flaky] for case in cases]
    times = [repeat.completion_time for repeat in repeats if repeat.completion_time is not None]
    return replace(
        _totals(verdicts, (repeat.cost for repeat in repeats)),
        counts=dict(count_cases(repeats) + Counter("flaky" for repeat in repeats if repeat.flaky)),
        token_cost=_sum(repeat.token_cost for repeat in repeats),
        completion_time=fmean(times) if times else None,
    )


def summarise(cases: list[RepeatedCase]) -> list[MetricSummary]:
    by_key: dict[MetricKey, dict[RepeatedCase, list[MetricResult]]] = defaultdict(dict)
    for case in cases:
        for repeat in case.repeats:
            for step, result in repeat.results():
                by_key[metric_key(repeat, step, result)].setdefault(case, []).append(result)
    return [_summarise(key, list(results.values())) for key, results in by_key.items()]


def _summarise(key: MetricKey, cases: list[list[MetricResult]]) -> MetricSummary:
    results = [result for case in cases for result in case]
    scores = [result.score for result in results if result.score is not None and result.error is None]
    thresholds = sorted({result.threshold for result in results if result.threshold is not None})
    span = [0.0, 1.0, *thresholds, *scores]
    return MetricSummary(
        key=key,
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
    counts = Counter[str](status for case in statuses for status in case)
    passed, verdicts = counts["passed"], counts["passed"] + counts["failed"]
    rate = passed / verdicts if verdicts else None
    # The repeats and results of one case are not independent trials, so they do not narrow the interval.
    trials = sum("passed" in case or "failed" in case for case in statuses)
    interval = None if rate is None else wilson(rate, trials)
    return Totals(len(statuses), dict(counts), passed, verdicts, rate, interval, _sum(costs))


def _sum(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def wilson(rate: float, trials: int) -> tuple[float, float]:
    """The 95% interval of a proportion."""
    pull = _Z * _Z / trials
    centre = (rate + pull / 2) / (1 + pull)
    margin = math.sqrt(pull * rate * (1 - rate) + pull * pull / 4) / (1 + pull)
    return 0.0 if rate == 0 else centre - margin, 1.0 if rate == 1 else centre + margin


def disagreeing_repeats(cases: list[RepeatedCase]) -> dict[RepeatedCase, list[PooledResult]]:
    """The cases in which some metric passed in one repeat and failed in another, with those metrics."""
    found = {case: [r for r in pool_results(case) if r.verdicts_differ] for case in cases if len(case.repeats) > 1}
    return {case: results for case, results in found.items() if results}


def verdict_of(*runs: SavedRun) -> RunVerdict:
    verdicts = {case.verdict for run in runs for case in run.cases}
    if any(run.info.status == "interrupted" for run in runs):
        return "interrupted"
    if "failed" in verdicts or any(run.failed_tests for run in runs):
        return "failed"
    if "errored" in verdicts or any(run.errored_cases or run.unstarted_test_cases for run in runs):
        return "errored"
    return "passed" if "passed" in verdicts else "unjudged"
