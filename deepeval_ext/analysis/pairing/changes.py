"""How each case and each metric moved between two sets of paired cases. The gate and the variants both start here."""

from collections import defaultdict
from collections.abc import Callable
from typing import Literal, NamedTuple

from deepeval_ext.analysis.pairing.cases import RepeatedCase
from deepeval_ext.analysis.pairing.direction import HIGHER, shared_direction
from deepeval_ext.analysis.pairing.matching import unpaired
from deepeval_ext.analysis.pairing.pooling import UNNAMED, PooledResult, pair_pooled
from deepeval_ext.analysis.pairing.t_test import MeanChange, paired_change

ALPHA = 0.025

Movement = Literal["regressed", "errored", "incomplete", "fixed", "unchanged"]
ResultPair = tuple[PooledResult, PooledResult]
MetricPairs = list[list[ResultPair]]
"""One metric's paired checks, case by case."""


class CasePair:
    """One case on both sides."""

    __slots__ = ("after", "before", "checks", "errors", "flipped", "lost", "movement")

    def __init__(self, before: RepeatedCase, after: RepeatedCase) -> None:
        self.before, self.after = before, after
        self.checks = pair_pooled(before.checks, after.checks)
        errors_now = sum(case.is_error for case in after.repeats)
        self.errors = max(sum(case.is_error for case in before.repeats), errors_now)
        # The metrics that a crash kept from running count as that error, and not as lost.
        has_lost = len(self.checks) < len(before.checks) and not errors_now
        self.lost = unpaired(before.checks, [], self.checks)[0] if has_lost else []
        self.flipped = [
            (old, new)
            for old, new in self.checks
            if old.passed != new.passed and old.passed is not None and new.passed is not None
        ]
        self.movement = self._movement()

    def _movement(self) -> Movement:
        if self.flipped and any(has_fallen(*checks) for checks in self.flipped):
            return "regressed"
        return "errored" if self.errors else "incomplete" if self.lost else "fixed" if self.flipped else "unchanged"


def has_fallen(old: PooledResult, new: PooledResult) -> bool:
    return (new.passed or 0) < (old.passed or 0)


def by_metric(pairs: list[CasePair]) -> tuple[dict[str, MetricPairs], dict[str, MetricPairs]]:
    """Every metric that the pairs share, and those of them that gate."""
    gating: dict[str, dict[CasePair, list[ResultPair]]] = defaultdict(dict)
    shown: dict[str, dict[CasePair, list[ResultPair]]] = defaultdict(dict)
    for pair in pairs:
        flaky = pair.after.first.flaky
        for checks in pair.checks:
            old, new = checks
            unjudged = old.first.threshold is None or new.first.threshold is None
            table = shown if flaky or new.first.flaky or unjudged else gating
            table[old.name if new.name in UNNAMED else new.name].setdefault(pair, []).append(checks)
    metrics = {name: list(cases.values()) for name, cases in (shown | gating).items()}
    return metrics, {name: metrics[name] for name in gating}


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
    checks = [pair for case in cases for pair in case]
    direction = shared_direction(
        [result for old, _ in checks for result in old.results], [result for _, new in checks for result in new.results]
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
    """One value before and after for each case, from those of its checks that have both."""
    means = []
    for case in cases:
        before = after = count = 0.0
        for checks in case:
            old, new = values(*checks)
            if old is not None and new is not None:
                before, after, count = before + old, after + new, count + 1
        if count:
            means.append((before / count, after / count))
    return means
