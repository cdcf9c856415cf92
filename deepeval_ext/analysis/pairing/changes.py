"""How each case and each metric moved between two sets of paired cases. The gate and the variants both start here."""

from collections import defaultdict
from collections.abc import Callable
from typing import Literal, NamedTuple

from deepeval_ext.analysis.pairing.direction import HIGHER, shared_direction
from deepeval_ext.analysis.pairing.pooling import PooledResult, ResultPair, pair_pooled, pool_results
from deepeval_ext.analysis.pairing.t_test import MeanChange, paired_change
from deepeval_ext.results.identity import UNNAMED, MetricKey, RepeatedCase
from deepeval_ext.results.matching import unpaired

ALPHA = 0.025

Movement = Literal["regressed", "errored", "incomplete", "fixed", "changed", "unchanged"]
MetricPairs = list[list[ResultPair]]
"""One metric's paired results, case by case."""


class CasePair:
    """One case on both sides."""

    __slots__ = ("after", "before", "errors", "flipped", "lost", "movement", "results")

    def __init__(self, before: RepeatedCase, after: RepeatedCase) -> None:
        self.before, self.after = before, after
        earlier = pool_results(before)
        self.results = pair_pooled(earlier, pool_results(after))
        errors_now = sum(case.is_error for case in after.repeats)
        self.errors = max(sum(case.is_error for case in before.repeats), errors_now)
        # The metrics that a crash kept from running count as that error, and not as lost.
        has_lost = len(self.results) < len(earlier) and not errors_now
        self.lost = unpaired(earlier, [], self.results)[0] if has_lost else []
        self.flipped = [
            (old, new)
            for old, new in self.results
            if old.passed != new.passed and old.passed is not None and new.passed is not None
        ]
        self.movement = self._movement()

    @property
    def is_reworded(self) -> bool:
        return self.before.input != self.after.input

    def _movement(self) -> Movement:
        if self.flipped and any(has_fallen(*results) for results in self.flipped):
            return "regressed"
        return "errored" if self.errors else "incomplete" if self.lost else "fixed" if self.flipped else "unchanged"


def has_fallen(old: PooledResult, new: PooledResult) -> bool:
    return (new.passed or 0) < (old.passed or 0)


def shared_key(old: PooledResult, new: PooledResult) -> MetricKey:
    return old.key if new.key.name in UNNAMED else new.key


def by_metric(pairs: list[CasePair]) -> tuple[dict[MetricKey, MetricPairs], dict[MetricKey, MetricPairs]]:
    """Every metric that the pairs share, and those of them that gate."""
    gating: dict[MetricKey, dict[CasePair, list[ResultPair]]] = defaultdict(dict)
    shown: dict[MetricKey, dict[CasePair, list[ResultPair]]] = defaultdict(dict)
    for pair in pairs:
        flaky = pair.after.first.flaky
        for results in pair.results:
            old, new = results
            unjudged = old.first.threshold is None or new.first.threshold is None
            table = shown if flaky or new.first.flaky or unjudged else gating
            table[shared_key(old, new)].setdefault(pair, []).append(results)
    metrics = {key: list(cases.values()) for key, cases in (shown | gating).items()}
    return metrics, {key: metrics[key] for key in gating}


class PairedTests(NamedTuple):
    direction: int | None
    """None where the scores cannot be compared, and the pass rate alone is tested."""
    score: MeanChange | None
    pass_rate: MeanChange | None

    @property
    def cases(self) -> int:
        """Those that have a score or a verdict on both sides."""
        return max(change.cases if change else 0 for change in (self.score, self.pass_rate))


def paired_tests(cases: MetricPairs, alpha: float) -> PairedTests:
    results = [pair for case in cases for pair in case]
    direction = shared_direction(
        [result for old, _ in results for result in old.results],
        [result for _, new in results for result in new.results],
    )
    scores = case_means(cases, lambda old, new: (old.score, new.score))
    passes = case_means(cases, lambda old, new: (old.passed, new.passed))
    return PairedTests(
        direction,
        paired_change(scores, alpha, direction or HIGHER) if scores else None,
        paired_change(passes, alpha) if passes else None,
    )


def case_means(
    cases: MetricPairs, values: Callable[[PooledResult, PooledResult], tuple[float | None, float | None]]
) -> list[tuple[float, float]]:
    """One value before and after for each case, from those of its results that have both."""
    means = []
    for case in cases:
        before = after = count = 0.0
        for results in case:
            old, new = values(*results)
            if old is not None and new is not None:
                before, after, count = before + old, after + new, count + 1
        if count:
            means.append((before / count, after / count))
    return means
