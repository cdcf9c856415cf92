"""A comparison in words, the same in the terminal, in Markdown and on the page."""

import json
import shlex
from collections.abc import Callable, Iterator
from typing import NamedTuple

from deepeval_ext.analysis.checks import Check
from deepeval_ext.analysis.direction import LOWER
from deepeval_ext.analysis.gate import CasePair, Comparison, MetricChange
from deepeval_ext.analysis.stats import Change
from deepeval_ext.report.text import case_title, one_line
from deepeval_ext.results.labels import labels
from deepeval_ext.text import counted

Quote = Callable[[str], str]
"""Turns a piece of users' text into what may stand in a sentence."""

HEADLINES = {"passed": "No regression", "regressed": "Regression", "inconclusive": "Inconclusive"}


class Figure(NamedTuple):
    values: str
    change: str


class CaseList(NamedTuple):
    heading: str
    lines: list[str]
    left_out: int


def score_figure(change: Change | None) -> Figure:
    if change is None:
        return Figure("–", "")
    return Figure(f"{change.before:.3f} → {change.after:.3f}", _difference(change, "{:+.3f}".format))


def pass_rate_figure(change: Change | None) -> Figure:
    if change is None:
        return Figure("–", "")
    return Figure(f"{change.before:.1%} → {change.after:.1%}", _difference(change, lambda x: f"{100 * x:+.1f}"))


def _difference(change: Change, show: Callable[[float], str]) -> str:
    if change.interval is None:
        return show(change.difference) if change.difference else "no change"
    low, high = change.interval
    return f"{show(change.difference)} [{show(low)}, {show(high)}]"


def metric_verdict(metric: MetricChange) -> str:
    return "regressed" if metric.regressed else "ok" if metric.gates else "not gated"


def legend(comparison: Comparison) -> str:
    level = f"{100 - 200 * comparison.alpha:.4g}%"
    return f"Changes are over paired cases, with {level} intervals. Pass rates change in points."


def reasons(comparison: Comparison, quote: Quote) -> list[str]:
    """Why the verdict is what it is, with the way out where there is one."""
    found = [reason for metric in comparison.metrics for reason in _regressions(metric, comparison.alpha, quote)]
    if not comparison.metrics:
        found.append(f"The runs have no {'metric' if comparison.pairs else 'case'} in common.")
    for side in comparison.interrupted:
        found.append(f"The {'baseline' if side == 'before' else 'new run'} was interrupted, so it may lack cases.")
    if comparison.metrics and comparison.has_missing:
        lost = sum(len(pair.lost) for pair in comparison.pairs)
        counts = [(len(comparison.vanished), "case"), (lost, "metric result")]
        missing = " and ".join(counted(number, noun) for number, noun in counts if number)
        found.append(
            f"{missing} vanished, which --allow-missing accepts."
            if comparison.rules.allow_missing
            else f"{missing} vanished: the app may have crashed before it was judged, or a shard be missing. "
            "If that is intended, pass --allow-missing."
        )
    if comparison.verdict == "passed":
        found.insert(
            0,
            f"Over {counted(len(comparison.pairs), 'paired case')}, no metric dropped by more than noise explains."
            if any(metric.gates for metric in comparison.metrics)
            else "No metric gates: each is marked flaky or has no threshold.",
        )
    return found


def _regressions(metric: MetricChange, alpha: float, quote: Quote) -> Iterator[str]:
    name = quote(metric.name)
    if metric.score and metric.score_regressed:
        moved = "rose" if metric.direction == LOWER else "fell"
        yield f"{name}: the mean score {moved} by {abs(metric.score.difference):.3g} {_evidence(metric.score, alpha)}."
    if metric.pass_rate and metric.pass_rate_regressed:
        points = -100 * metric.pass_rate.difference
        yield f"{name}: the pass rate fell by {points:.1f} points {_evidence(metric.pass_rate, alpha)}."
    if metric.broken_cases:
        yield (
            f"{name}: {counted(metric.broken_cases, 'case')} went from pass to fail, with no judge model to explain "
            "it. If the app's output varies between runs, repeat the tests (pytest --count 2) or pass "
            f"{quote(f'--noisy {shlex.quote(metric.name)}')}."
        )


def _evidence(change: Change, alpha: float) -> str:
    p = "p < 0.0001" if change.p < 0.0001 else f"p = {change.p:.2g}"
    return f"({p}, limit {alpha:.2g})"


def notes(comparison: Comparison, quote: Quote) -> list[str]:
    """What a reader should know before trusting the figures."""
    found = []
    for metric in comparison.metrics:
        name = quote(metric.name)
        for setting, values in metric.changed.items():
            before, after = (quote(json.dumps(value, ensure_ascii=False)) for value in values)
            found.append(f"{name}: the {setting} changed from {before} to {after}.")
        if metric.direction == LOWER:
            found.append(f"{name}: lower scores are better.")
        elif metric.direction is None and metric.gates and metric.score and metric.score.difference:
            found.append(f"{name}: the runs do not agree on which way scores are better, so only the pass rate counts.")
    found += [f"{quote(name)} is new, so there is nothing to compare it with." for name in comparison.new_metrics]
    return found


def case_lists(comparison: Comparison, quote: Quote, longest: int) -> Iterator[CaseList]:
    for heading, pairs in [
        ("Regressed", comparison.moved("regressed")),
        ("Fixed", comparison.moved("fixed")),
        ("Lost a metric", comparison.moved("incomplete")),
    ]:
        if pairs:
            lines = [f"{quote(case_title(pair.after.first))} — {_moves(pair, quote)}" for pair in pairs[:longest]]
            yield CaseList(f"{heading} ({len(pairs):,})", lines, len(pairs) - len(lines))
    for heading, cases in [("Vanished", comparison.vanished), ("New", comparison.new)]:
        if cases:
            lines = [quote(case_title(case.first)) for case in cases[:longest]]
            yield CaseList(f"{heading} ({len(cases):,})", lines, len(cases) - len(lines))


class Move(NamedTuple):
    metric: str
    before: str
    after: str


def moves(pair: CasePair) -> list[Move]:
    """The checks of a case that flipped or vanished."""
    label = _labels(pair.after.checks) | (_labels(pair.before.checks) if pair.lost else {})
    flips = [Move(label[new], _state(old), _state(new)) for old, new in pair.flipped]
    return flips + [Move(label[old], _state(old), "vanished") for old in pair.lost]


def _moves(pair: CasePair, quote: Quote) -> str:
    return "; ".join(f"{quote(one_line(move.metric))} {move.before} → {move.after}" for move in moves(pair))


def _labels(checks: list[Check]) -> dict[Check, str]:
    placed = [(f"{check.name} at {check.place}" if check.place else check.name, check.first.params) for check in checks]
    return dict(zip(checks, labels(placed), strict=True))


def _state(check: Check) -> str:
    if len(check.results) > 1 and check.passed is not None:
        return f"{sum(result.status == 'passed' for result in check.results)}/{len(check.results)} passed"
    return check.first.status if check.score is None else f"{check.first.status} ({check.score:.4g})"
