"""One metric's results on one step of one case, pooled over the case's repeats."""

from collections import Counter
from collections.abc import Hashable, Iterable
from statistics import fmean

from deepeval_ext.analysis.pairing.matching import Clue, Strength, match, unpaired
from deepeval_ext.results.case import MetricResult, SavedCase
from deepeval_ext.results.result_ids import SETTINGS, metric_name, spans_by_result

UNNAMED = frozenset({"Base Metric", "Base Conversational Metric", "Base Multimodal Metric"})
_VERDICTS = {"passed": 1.0, "failed": 0.0}


class PooledResult:
    __slots__ = ("first", "is_stock", "name", "passed", "repeats_differ", "results", "score", "step")

    def __init__(self, step: str, result: MetricResult, is_stock: bool) -> None:
        self.step = step
        self.name = metric_name(result.name)
        self.is_stock = is_stock
        self.first = result
        self.results = [result]
        self.repeats_differ = False  # whether its repeats disagree
        # The share of verdicts that passed, and the mean score. An error is neither a verdict nor a score.
        self.passed = _VERDICTS.get(result.status)
        self.score = result.score if result.error is None else None

    def extend(self, others: Iterable["PooledResult"]) -> None:
        self.results = [result for check in (self, *others) for result in check.results]
        self.passed = _mean(_VERDICTS.get(result.status) for result in self.results)
        self.score = _mean(result.score for result in self.results if result.error is None)

    @property
    def subject(self) -> str | None:
        """What the metric looks for, in a form that can be compared. A stock file does not say."""
        return self._describe(without=SETTINGS)

    @property
    def configuration(self) -> str | None:
        return self._describe(without=frozenset())

    def _describe(self, without: frozenset[str]) -> str | None:
        params = self.first.params
        if self.is_stock and not params:
            return None
        return repr(sorted(item for item in params.items() if item[0] not in without))


def pool_results(repeats: list[SavedCase], is_stock: bool) -> list[PooledResult]:
    """The checks of one case, each holding the results of all its repeats."""
    checks = _checks_of_one(repeats[0], is_stock)
    if len(repeats) == 1:
        return checks
    again: dict[PooledResult, list[PooledResult]] = {}
    for case in repeats[1:]:
        theirs = _checks_of_one(case, is_stock)
        pairs = pair_pooled(checks, theirs)
        for check, repeat in pairs:
            again.setdefault(check, []).append(repeat)
        checks += unpaired(checks, theirs, pairs)[1]
    for check, others in again.items():
        check.repeats_differ = len({(each.passed, each.score) for each in (check, *others)} - {(None, None)}) > 1
        check.extend(others)
    return checks


def _checks_of_one(case: SavedCase, is_stock: bool) -> list[PooledResult]:
    checks = [PooledResult(step, result, is_stock) for step, result in case.results()]
    if case.trace is None:
        return checks
    # An agent may take a step any number of times, so all the results of one step's metric are one check.
    spans = spans_by_result(case)
    steps: dict[Hashable, list[PooledResult]] = {}
    seen = Counter[Hashable]()
    for check in checks:
        metric, span = (check.step, check.name, check.configuration), id(spans.get(id(check.first)))
        seen[metric, span] += 1  # metrics that look alike on one span, as stock's unnamed ones do, stay apart
        steps.setdefault((metric, seen[metric, span]), []).append(check)
    for first, *others in steps.values():
        if others:
            first.extend(others)
    return [first for first, *_ in steps.values()]


_CLUES: list[Clue[PooledResult]] = [
    Clue(lambda check: check.step, Strength.IDENTITY),
    Clue(lambda check: None if check.name in UNNAMED else check.name, Strength.IDENTITY),
    Clue(lambda check: check.name),
    Clue(lambda check: check.subject),
    Clue(lambda check: check.configuration),
    # These two are all that a stock file has beside the order, and either may have been changed since.
    Clue(lambda check: (check.first.evaluation_model,), Strength.WHOLE),
    Clue(lambda check: (check.first.threshold,), Strength.WHOLE),
]


def pair_pooled(before: list[PooledResult], after: list[PooledResult]) -> list[tuple[PooledResult, PooledResult]]:
    in_order = list(zip(before, after, strict=False))
    if len(before) == len(after) and all(_is_same(old, new) for old, new in in_order):
        return in_order
    return match(before, after, _CLUES)


def _is_same(old: PooledResult, new: PooledResult) -> bool:
    was, now = old.first, new.first
    return (
        (old.step, old.name) == (new.step, new.name)
        and (was.threshold, was.evaluation_model) == (now.threshold, now.evaluation_model)
        and was.params == now.params
    )


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
