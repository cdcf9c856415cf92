"""One metric's results on one step of one case, pooled over the case's repeats."""

from collections import Counter
from collections.abc import Hashable, Iterable
from statistics import fmean

from deepeval_ext.results.case import MetricResult, SavedCase
from deepeval_ext.results.identity import RepeatedCase, metric_key, pair_results
from deepeval_ext.results.result_ids import spans_by_result

_VERDICTS = {"passed": 1.0, "failed": 0.0}


class PooledResult:
    __slots__ = ("first", "key", "passed", "results", "score", "scores_differ", "step", "verdicts_differ")

    def __init__(self, case: SavedCase, step: str, result: MetricResult) -> None:
        self.step = step
        self.key = metric_key(case, step, result)
        self.first = result
        self.results = [result]
        # The share of verdicts that passed, and the mean score. An error is neither a verdict nor a score.
        self.passed = _VERDICTS.get(result.status)
        self.score = result.score if result.error is None else None
        self.verdicts_differ = self.scores_differ = False  # between repeats

    def extend(self, others: Iterable["PooledResult"]) -> None:
        self.results = [result for each in (self, *others) for result in each.results]
        self.passed = _mean(_VERDICTS.get(result.status) for result in self.results)
        self.score = _mean(result.score for result in self.results if result.error is None)


ResultPair = tuple[PooledResult, PooledResult]


def pool_results(case: RepeatedCase) -> list[PooledResult]:
    if len(case.repeats) == 1:
        return _pool_steps(case.first)
    found = counterparts([_pool_steps(repeat) for repeat in case.repeats])
    for first, *others in found:
        first.verdicts_differ = differ_in_verdict([first, *others])
        first.scores_differ = len({each.score for each in (first, *others)} - {None}) > 1
        first.extend(others)
    return [first for first, *_ in found]


def counterparts(measurements: list[list[PooledResult]]) -> list[list[PooledResult]]:
    """The results of several measurements of one case, in a list for each result that any of them has."""
    found: dict[PooledResult, list[PooledResult]] = {}
    for theirs in measurements:
        firsts = {other: first for first, other in pair_pooled(list(found), theirs)}
        for each in theirs:
            found.setdefault(firsts.get(each, each), []).append(each)
    return list(found.values())


def differ_in_verdict(results: list[PooledResult]) -> bool:
    return len({each.passed for each in results} - {None}) > 1


def _pool_steps(case: SavedCase) -> list[PooledResult]:
    """An agent may take a step any number of times, so all the results of one step's metric are pooled."""
    results = [PooledResult(case, step, result) for step, result in case.results()]
    if case.trace is None:
        return results
    spans = spans_by_result(case)
    steps: dict[Hashable, list[PooledResult]] = {}
    seen = Counter[Hashable]()
    for each in results:
        metric, span = (each.key, repr(each.first.params)), id(spans.get(id(each.first)))
        seen[metric, span] += 1  # metrics that look alike on one span, as stock's unnamed ones do, stay apart
        steps.setdefault((metric, seen[metric, span]), []).append(each)
    for first, *others in steps.values():
        if others:
            first.extend(others)
    return [first for first, *_ in steps.values()]


def pair_pooled(before: list[PooledResult], after: list[PooledResult]) -> list[ResultPair]:
    return pair_results(before, after, lambda each: (each.step, each.first))


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
