"""The regression gate: did a metric get worse between two runs, by more than noise explains?"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Literal

from deepeval_ext.analysis.cases import RepeatedCase, group_repeats, pair_cases
from deepeval_ext.analysis.checks import UNNAMED, Check, pair_checks
from deepeval_ext.analysis.direction import HIGHER, shared_direction
from deepeval_ext.analysis.matching import unpaired
from deepeval_ext.analysis.stats import Change, paired_change
from deepeval_ext.results.run import Run

ALPHA = 0.025

Verdict = Literal["passed", "regressed", "inconclusive"]
Movement = Literal["regressed", "fixed", "incomplete", "unchanged"]
CheckPair = tuple[Check, Check]


@dataclass(frozen=True)
class Rules:
    noisy: frozenset[str] = frozenset()
    """Metrics for which one case going from pass to fail is no regression."""
    min_drop: float = 0.0
    allow_missing: bool = False


class CasePair:
    """One case in both runs."""

    __slots__ = ("after", "before", "checks", "flipped", "lost")

    def __init__(self, before: RepeatedCase, after: RepeatedCase) -> None:
        self.before, self.after = before, after
        self.checks = pair_checks(before.checks, after.checks)
        self.lost = unpaired(before.checks, [], self.checks)[0] if len(self.checks) < len(before.checks) else []
        self.flipped = [
            (old, new)
            for old, new in self.checks
            if old.passed != new.passed and old.passed is not None and new.passed is not None
        ]

    @property
    def movement(self) -> Movement:
        if any((new.passed or 0) < (old.passed or 0) for old, new in self.flipped):
            return "regressed"
        return "incomplete" if self.lost else "fixed" if self.flipped else "unchanged"


@dataclass(frozen=True)
class MetricChange:
    name: str
    cases: int
    gates: bool
    direction: int | None
    """None where the scores cannot be compared, and the pass rate alone is tested."""
    score: Change | None
    pass_rate: Change | None
    score_regressed: bool
    pass_rate_regressed: bool
    broken_cases: int
    """Cases that went from pass to fail where there is no noise to explain it."""
    changed: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    """For "judge", "threshold" and "params", if they changed: the first such value before and after."""

    @property
    def regressed(self) -> bool:
        return self.score_regressed or self.pass_rate_regressed or self.broken_cases > 0


@dataclass(frozen=True)
class Comparison:
    rules: Rules
    alpha: float
    metrics: list[MetricChange]
    cases: list[RepeatedCase]
    """All the cases of the later run."""
    pairs: list[CasePair]
    new: list[RepeatedCase]
    vanished: list[RepeatedCase]
    new_metrics: list[str]
    interrupted: list[Literal["before", "after"]]

    @property
    def has_missing(self) -> bool:
        return bool(self.vanished) or any(pair.lost for pair in self.pairs)

    @property
    def verdict(self) -> Verdict:
        if any(metric.regressed for metric in self.metrics):
            return "regressed"
        if not self.metrics or self.interrupted or (self.has_missing and not self.rules.allow_missing):
            return "inconclusive"
        return "passed"

    def moved(self, movement: Movement) -> list[CasePair]:
        return [pair for pair in self.pairs if (pair.flipped or pair.lost) and pair.movement == movement]


def compare(before: Run, after: Run, rules: Rules) -> Comparison:
    old_cases, new_cases = group_repeats(before), group_repeats(after)
    matched = pair_cases(old_cases, new_cases)
    vanished, new = unpaired(old_cases, new_cases, matched)
    pairs = [CasePair(*cases) for cases in matched]
    gating, shown = _by_metric(pairs)
    alpha = ALPHA / max(1, len(gating))
    metrics = [_change(name, cases, name in gating, alpha, rules) for name, cases in (shown | gating).items()]
    measured = {check.name for case in new_cases for check in case.checks}
    known = {check.name for case in old_cases for check in case.checks} | gating.keys() | shown.keys() | UNNAMED
    runs: dict[Literal["before", "after"], Run] = {"before": before, "after": after}
    return Comparison(
        rules=rules,
        alpha=alpha,
        metrics=sorted(metrics, key=lambda metric: (not metric.regressed, not metric.gates, metric.name)),
        cases=new_cases,
        pairs=pairs,
        new=new,
        vanished=vanished,
        new_metrics=sorted(measured - known),
        interrupted=[side for side, run in runs.items() if run.info.status == "interrupted"],
    )


def _by_metric(pairs: list[CasePair]) -> tuple[dict[str, list[list[CheckPair]]], dict[str, list[list[CheckPair]]]]:
    """Each metric's paired checks, case by case: those that gate, and those that are only shown."""
    gating: dict[str, dict[CasePair, list[CheckPair]]] = defaultdict(dict)
    shown: dict[str, dict[CasePair, list[CheckPair]]] = defaultdict(dict)
    for pair in pairs:
        flaky = pair.after.first.flaky
        for checks in pair.checks:
            old, new = checks
            unjudged = old.first.threshold is None or new.first.threshold is None
            table = shown if flaky or new.first.flaky or unjudged else gating
            table[old.name if new.name in UNNAMED else new.name].setdefault(pair, []).append(checks)
    return (
        {name: list(cases.values()) for name, cases in gating.items()},
        {name: list(cases.values()) for name, cases in shown.items()},
    )


def _change(name: str, cases: list[list[CheckPair]], gates: bool, alpha: float, rules: Rules) -> MetricChange:
    checks = [pair for case in cases for pair in case]
    direction = shared_direction(
        [result for old, _ in checks for result in old.results], [result for _, new in checks for result in new.results]
    )
    scores = _case_means([[(old.score, new.score) for old, new in case] for case in cases])
    passes = _case_means([[(old.passed, new.passed) for old, new in case] for case in cases])
    score = paired_change(scores, alpha, direction or HIGHER) if scores else None
    pass_rate = paired_change(passes, alpha) if passes else None

    def dropped(change: Change | None) -> bool:
        return gates and change is not None and change.p < alpha and round(abs(change.difference), 9) >= rules.min_drop

    pass_rate_regressed = dropped(pass_rate)
    if pass_rate_regressed and score and direction and rules.min_drop:
        # A drift in scores that is too small to count still tips the cases near the threshold over it.
        drift = min(rules.min_drop, -direction * score.difference)
        undone = [[(old.passed, _passed_but_for(drift, direction, new)) for old, new in case] for case in cases]
        pass_rate_regressed = paired_change(_case_means(undone), alpha).p < alpha
    steady = gates and name not in rules.noisy and not any(old.wavers or new.wavers for old, new in checks)
    return MetricChange(
        name=name,
        cases=len(cases),
        gates=gates,
        direction=direction,
        score=score,
        pass_rate=pass_rate,
        score_regressed=direction is not None and dropped(score),
        pass_rate_regressed=pass_rate_regressed,
        broken_cases=len({id(case) for case in cases for pair in case if _broke(*pair)}) if steady else 0,
        changed=_changed_settings(checks),
    )


def _case_means(cases: list[list[tuple[float | None, float | None]]]) -> list[tuple[float, float]]:
    """One value before and after for each case, from those of its checks that have both."""
    means = []
    for case in cases:
        before = after = count = 0.0
        for old, new in case:
            if old is not None and new is not None:
                before, after, count = before + old, after + new, count + 1
        if count:
            means.append((before / count, after / count))
    return means


def _passed_but_for(drift: float, direction: int, check: Check) -> float | None:
    if check.passed is None:
        return None
    judged = [result for result in check.results if result.status != "unjudged"]
    misses = [
        round(direction * (result.threshold - result.score), 9)
        for result in judged
        if result.status == "failed" and result.score is not None and result.threshold is not None
    ]
    return check.passed + sum(0 < miss <= round(drift, 9) for miss in misses) / len(judged)


def _broke(old: Check, new: Check) -> bool:
    if old.passed != 1 or new.passed is None or new.passed == 1:
        return False
    return not any(result.evaluation_model or _called_a_judge(result.extra) for result in old.results + new.results)


def _called_a_judge(extra: dict[str, Any] | None) -> bool:
    judge = extra.get("judge") if extra else None
    return isinstance(judge, dict) and bool(judge.get("calls"))


def _changed_settings(checks: list[CheckPair]) -> dict[str, tuple[Any, Any]]:
    changed: dict[str, tuple[Any, Any]] = {}
    for old, new in checks:
        before, after = old.first, new.first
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
