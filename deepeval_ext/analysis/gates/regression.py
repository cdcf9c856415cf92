"""The regression gate: did a metric get worse between two runs, by more than noise explains?"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from deepeval_ext.analysis.pairing.changes import (
    ALPHA,
    CasePair,
    MetricPairs,
    Movement,
    by_metric,
    case_means,
    has_fallen,
    paired_tests,
    shared_key,
)
from deepeval_ext.analysis.pairing.pooling import PooledResult, ResultPair
from deepeval_ext.analysis.pairing.t_test import MeanChange, paired_change
from deepeval_ext.analysis.summaries.groups import Group, split_into_groups
from deepeval_ext.results.identity import UNNAMED, MetricKey, RepeatedCase, group_repeats, metric_keys, pair_cases
from deepeval_ext.results.matching import unpaired
from deepeval_ext.results.run import SavedRun

GateVerdict = Literal["passed", "regressed", "inconclusive"]


@dataclass(frozen=True)
class Rules:
    noisy: frozenset[str] = frozenset()
    """The titles of the metrics for which one case going from pass to fail is no regression."""
    min_drop: float = 0.0
    allow_missing: bool = False
    max_errors: int = 0


@dataclass(frozen=True)
class MetricChange:
    key: MetricKey
    cases: int
    gates: bool
    direction: int | None
    """None where the scores cannot be compared, and the pass rate alone is tested."""
    score: MeanChange | None
    pass_rate: MeanChange | None
    score_regressed: bool
    pass_rate_regressed: bool
    broken_cases: int
    """Cases that went from pass to fail where there is no noise to explain it."""
    improved: bool
    """By the same rules as it would regress."""
    changed: dict[str, tuple[Any, Any]]
    """For "judge", "threshold" and "params", if they changed: the first such value before and after."""

    @property
    def regressed(self) -> bool:
        return self.score_regressed or self.pass_rate_regressed or self.broken_cases > 0


@dataclass(frozen=True)
class Comparison:
    rules: Rules
    runs: dict[Literal["before", "after"], SavedRun]
    alpha: float
    metrics: list[MetricChange]
    cases: list[RepeatedCase]
    """All the cases of the later run."""
    pairs: list[CasePair]
    new: list[RepeatedCase]
    vanished: list[RepeatedCase]
    missing_cases: int
    """How many of the vanished cases no failed test accounts for."""
    errors: int
    """Errored and unstarted cases, and tests that failed outside any metric. Once, if in both runs."""
    new_metrics: list[MetricKey]

    @property
    def interrupted_sides(self) -> list[str]:
        return [side for side, run in self.runs.items() if run.info.status == "interrupted"]

    @property
    def missing_results(self) -> int:
        return sum(len(pair.lost) for pair in self.pairs)

    @property
    def verdict(self) -> GateVerdict:
        if any(metric.regressed for metric in self.metrics):
            return "regressed"
        is_open = (
            not any(metric.cases for metric in self.metrics)
            or self.interrupted_sides
            or self.errors > self.rules.max_errors
            or ((self.missing_cases or self.missing_results) and not self.rules.allow_missing)
        )
        return "inconclusive" if is_open else "passed"

    @property
    def reworded(self) -> list[CasePair]:
        return [pair for pair in self.pairs if pair.is_reworded]

    @cached_property
    def _by_key(self) -> dict[MetricKey, MetricChange]:
        return {metric.key: metric for metric in self.metrics}

    def flip(self, old: PooledResult, new: PooledResult) -> Movement:
        """A verdict that flipped has only "changed", unless its metric moved that way by more than noise explains."""
        metric = self._by_key[shared_key(old, new)]
        if has_fallen(old, new):
            return "regressed" if metric.regressed else "changed"
        return "fixed" if metric.improved else "changed"

    def movement(self, pair: CasePair) -> Movement:
        is_flip = pair.movement in ("regressed", "fixed")
        return "changed" if is_flip and all(self.flip(*r) != pair.movement for r in pair.flipped) else pair.movement

    def moved(self, movement: Movement) -> list[CasePair]:
        return [pair for pair in self.pairs if self.movement(pair) == movement]

    @cached_property
    def variants(self) -> dict[Group, list[MetricKey]]:
        """Where the later run has several sets of hyperparameters, the metrics that regress in each by itself."""
        groups, found = split_into_groups({"": self.cases}, None), {}
        pairs = {pair.after: pair for pair in self.pairs}
        for group in groups if len(groups) > 1 else ():
            _, gating = by_metric([pairs[case] for case in group.cases if case in pairs])
            found[group] = [k for k, of in gating.items() if _change(k, of, True, self.alpha, self.rules).regressed]
        return found


def compare(before: SavedRun, after: SavedRun, rules: Rules) -> Comparison:
    old_cases, new_cases = group_repeats(before), group_repeats(after)
    matched = pair_cases(old_cases, new_cases)
    vanished, new = unpaired(old_cases, new_cases, matched)
    pairs = [CasePair(*cases) for cases in matched]
    shared, gating = by_metric(pairs)
    alpha = ALPHA / max(1, len(gating))
    metrics = [_change(key, cases, key in gating, alpha, rules) for key, cases in shared.items()]
    unshared = metric_keys(after) - shared.keys()
    new_metrics = unshared and {key for key in unshared - metric_keys(before) if key.name not in UNNAMED}

    # The cases of a test that crashed are its errors, however many they are, and are not missing as well.
    failed_now = {test.node_id for test in after.failed_tests}
    crashed = [case for case in vanished if _node_ids(case) <= failed_now]
    missing = [case for case in vanished if not _node_ids(case) <= failed_now]
    failed = (failed_now | {test.node_id for test in before.failed_tests}).difference(*map(_node_ids, crashed))
    errors = len(failed) + sum(len(case.repeats) for case in crashed) + sum(pair.errors for pair in pairs)
    errors += sum(repeat.is_error for case in (*new, *missing) for repeat in case.repeats)
    errors += max(len(before.unstarted_test_cases), len(after.unstarted_test_cases))
    return Comparison(
        rules=rules,
        runs={"before": before, "after": after},
        alpha=alpha,
        metrics=sorted(metrics, key=lambda metric: (not metric.regressed, not metric.gates, metric.key)),
        cases=new_cases,
        pairs=pairs,
        new=new,
        vanished=vanished,
        missing_cases=len(missing),
        errors=errors,
        new_metrics=sorted(new_metrics),
    )


def _node_ids(case: RepeatedCase) -> set[str | None]:
    return {repeat.pytest.node_id if repeat.pytest else None for repeat in case.repeats}


def _change(key: MetricKey, cases: MetricPairs, gates: bool, alpha: float, rules: Rules) -> MetricChange:
    pairs = [pair for case in cases for pair in case]
    direction, score, pass_rate = tests = paired_tests(cases, alpha)

    def dropped(change: MeanChange | None) -> bool:
        return gates and change is not None and change.p < alpha and round(abs(change.difference), 9) >= rules.min_drop

    pass_rate_regressed = dropped(pass_rate)
    if pass_rate_regressed and score and direction and rules.min_drop:
        # A drift in scores that is too small to count still tips the cases near the threshold over it.
        drift = min(rules.min_drop, -direction * score.difference)
        undone = case_means(cases, lambda old, new: (old.passed, _pass_rate_without_drift(drift, direction, new)))
        pass_rate_regressed = paired_change(undone, alpha).p < alpha
    varies = any(each.verdicts_differ or each.scores_differ for pair in pairs for each in pair)
    is_steady = gates and not varies and key.title not in rules.noisy
    broken = {id(case) for case in cases for pair in case if _failed_without_a_judge(*pair)} if is_steady else ()
    is_mended = is_steady and any(_failed_without_a_judge(new, old) for old, new in pairs)
    return MetricChange(
        key=key,
        cases=tests.cases,
        gates=gates,
        direction=direction,
        score=score,
        pass_rate=pass_rate,
        score_regressed=direction is not None and dropped(score),
        pass_rate_regressed=pass_rate_regressed,
        broken_cases=len(broken),
        improved=is_mended or any(each.p_better < alpha for each in (pass_rate, direction and score) if each),
        changed=_changed_settings(pairs),
    )


def _pass_rate_without_drift(drift: float, direction: int, pooled: PooledResult) -> float | None:
    if pooled.passed is None:
        return None
    judged = [result for result in pooled.results if result.status in ("passed", "failed")]
    misses = [
        round(direction * (result.threshold - result.score), 9)
        for result in judged
        if result.status == "failed" and result.score is not None and result.threshold is not None
    ]
    return pooled.passed + sum(0 < miss <= round(drift, 9) for miss in misses) / len(judged)


def _failed_without_a_judge(old: PooledResult, new: PooledResult) -> bool:
    if old.passed != 1 or new.passed is None or new.passed == 1:
        return False
    return not any(each.evaluation_model or each.noted("judge").get("calls") for each in old.results + new.results)


def _changed_settings(pairs: list[ResultPair]) -> dict[str, tuple[Any, Any]]:
    changed: dict[str, tuple[Any, Any]] = {}
    for old, new in pairs:
        before, after = old.first, new.first
        if before.error is not None or after.error is not None:  # a metric that raised may not have named its judge
            continue
        if before.evaluation_model != after.evaluation_model:
            changed.setdefault("judge", (before.evaluation_model, after.evaluation_model))
        if before.threshold != after.threshold:
            changed.setdefault("threshold", (before.threshold, after.threshold))
        # A stock file has no params, which is no change in them.
        if "params" not in changed and (was := before.params) and (now := after.params) and was != now:
            keys = [key for key in was | now if was.get(key) != now.get(key) and key not in ("threshold", "model")]
            if keys:
                changed["params"] = ({key: was.get(key) for key in keys}, {key: now.get(key) for key in keys})
    return changed
