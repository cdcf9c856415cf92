"""The gate with no baseline: does one run meet its limits on pass rates and cost?"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from deepeval_ext.analysis.summaries.groups import Group, split_into_groups
from deepeval_ext.analysis.summaries.totals import summarise, totals_of_cases
from deepeval_ext.results.identity import group_repeats
from deepeval_ext.results.run import SavedRun

LimitVerdict = Literal["passed", "missed", "inconclusive"]


@dataclass(frozen=True)
class RunLimits:
    pass_rate: float | None = None
    metric_pass_rates: dict[str, float] = field(default_factory=dict)
    """By the metric's title."""
    cost: float | None = None
    errors: int = 0


@dataclass(frozen=True)
class RateFinding:
    metric: str | None
    """None for the cases themselves."""
    group: Group | None
    """Where the run has several sets of hyperparameters, the one that this is about."""
    passed: int
    verdicts: int
    limit: float

    @property
    def verdict(self) -> LimitVerdict:
        if not self.verdicts:
            return "inconclusive"
        return "passed" if round(self.passed / self.verdicts - self.limit, 12) >= 0 else "missed"


@dataclass(frozen=True)
class CostFinding:
    cost: float | None
    unpriced: int
    """Results that a judge gave at a cost that is not known."""
    limit: float

    @property
    def verdict(self) -> LimitVerdict:
        if self.cost is None:
            return "inconclusive" if self.unpriced else "passed"
        return "passed" if round(self.cost - self.limit, 12) <= 0 else "missed"


@dataclass(frozen=True)
class LimitCheck:
    run: SavedRun
    limits: RunLimits
    rates: list[RateFinding]
    cost: CostFinding | None

    @cached_property
    def errors(self) -> int:
        return len(self.run.errored_cases) + len(self.run.unstarted_test_cases) + len(self.run.failed_tests)

    @property
    def has_results(self) -> bool:
        return any(case.status != "skipped" for case in self.run.cases)

    @property
    def verdict(self) -> LimitVerdict:
        verdicts = {finding.verdict for finding in (*self.rates, self.cost) if finding}
        if "missed" in verdicts:
            return "missed"
        is_open = self.run.info.status == "interrupted" or self.errors > self.limits.errors or not self.has_results
        return "inconclusive" if is_open or "inconclusive" in verdicts else "passed"


def check_limits(run: SavedRun, limits: RunLimits) -> LimitCheck:
    groups = split_into_groups({"": group_repeats(run)}, None)
    gated = [group for group in groups if not _is_only_scored(group)] or groups
    rates = [finding for each in gated for finding in _rates(each, limits, is_named=len(groups) > 1)]
    measured = {finding.metric for finding in rates}
    rates += [
        RateFinding(name, None, 0, 0, at) for name, at in limits.metric_pass_rates.items() if name not in measured
    ]
    cost = None if limits.cost is None else CostFinding(run.cost, _unpriced(run), limits.cost)
    return LimitCheck(run, limits, rates, cost)


def _is_only_scored(group: Group) -> bool:
    """Its metrics have no thresholds, as in an arena, so it was never meant to pass or fail."""
    results = [result for case in group.cases for repeat in case.repeats for _, result in repeat.results()]
    return bool(results) and all(result.threshold is None and result.success is None for result in results)


def _rates(group: Group, limits: RunLimits, is_named: bool) -> Iterator[RateFinding]:
    named = group if is_named else None
    if limits.pass_rate is not None:
        totals = totals_of_cases(group.cases)
        yield RateFinding(None, named, totals.passed, totals.verdicts, limits.pass_rate)
    for metric in summarise(group.cases) if limits.metric_pass_rates else ():
        if (limit := limits.metric_pass_rates.get(metric.key.title)) is not None:
            yield RateFinding(metric.key.title, named, metric.totals.passed, metric.totals.verdicts, limit)


def _unpriced(run: SavedRun) -> int:
    return sum(
        result.evaluation_cost is None and result.error is None and not (result.extra or {}).get("cached")
        for case in run.cases
        for _, result in case.results()
        if result.evaluation_model
    )
