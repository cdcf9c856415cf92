"""A comparison of two runs in words."""

import json
import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from deepeval_ext.analysis.gates.baseline import Baseline
from deepeval_ext.analysis.gates.regression import Comparison, MetricChange
from deepeval_ext.analysis.pairing.changes import CasePair
from deepeval_ext.analysis.pairing.direction import LOWER
from deepeval_ext.analysis.pairing.pooling import PooledResult
from deepeval_ext.analysis.pairing.t_test import MeanChange
from deepeval_ext.analysis.summaries.groups import Group
from deepeval_ext.report import figures
from deepeval_ext.report.document import MOST_ITEMS, Block, Cell, Document, Items, Table, Tone, listing
from deepeval_ext.report.wording import hyperparameters as hyperparameter_wording
from deepeval_ext.report.wording import runs
from deepeval_ext.report.wording.runs import case_title
from deepeval_ext.report.words import Words
from deepeval_ext.results.captions import captions
from deepeval_ext.results.identity import includes
from deepeval_ext.results.named_values import differences, hyperparameters_of

_TONES: dict[str, Tone] = {"passed": "good", "ok": "good", "regressed": "bad", "not_gated": "quiet"}
_MOST_MOVES = 5
_MOST_PASSED_OVER = 3


def document(comparison: Comparison, baseline: Baseline, after: Path, words: Words) -> Document:
    before, now = (words.quote(str(path), 1000) for path in (baseline.path, after))
    blocks: list[Block] = [Cell(words("gate.runs", before=before, after=now))]
    if comparison.metrics:
        blocks += [metrics_table(comparison, words), Cell(legend(comparison, words), "quiet")]
    if found := notes(comparison, baseline, words):
        blocks.append(Items(words("notes"), found))
    variant_of = {case: name for group, name in _variant_names(comparison, words).items() for case in group.cases}
    for movement in ("regressed", "fixed", "changed", "incomplete"):
        heading, moved = words(f"change.{movement}"), comparison.moved(movement)
        blocks += listing(heading, moved, lambda pair: _moved(pair, variant_of.get(pair.after), words), words)
    blocks += listing(words("reworded"), comparison.reworded, partial(_reworded, words=words), words)
    for change, cases in [("vanished", comparison.vanished), ("new", comparison.new)]:
        blocks += listing(words(f"change.{change}"), cases, lambda case: words.quote(case_title(case.first)), words)
    for side, run in comparison.runs.items():
        blocks += runs.errors(words(f"gate.{side}"), run, words)
    return Document(headline(comparison, words), Items("", reasons(comparison, words)), blocks)


def document_without_baseline(baseline: Path, after: Path, words: Words) -> Document:
    return Document(Cell(words("gate.inconclusive"), "open"), Items("", [no_baseline(baseline, after, words)]))


def no_baseline(baseline: Path, after: Path, words: Words) -> str:
    key = "gate.no_earlier_run" if baseline.is_dir() else "gate.no_baseline"
    return words(key, baseline=words.quote(str(baseline), 1000), run=words.quote(str(after), 1000))


def _variant_names(comparison: Comparison, words: Words) -> dict[Group, str]:
    names = hyperparameter_wording.group_names(list(comparison.variants), None, words)
    return dict(zip(comparison.variants, map(words.quote, names), strict=True))


def headline(comparison: Comparison, words: Words) -> Cell:
    return Cell(words(f"gate.{comparison.verdict}"), _TONES.get(comparison.verdict, "open"))


def metrics_table(comparison: Comparison, words: Words) -> Table:
    def row(metric: MetricChange) -> list[Cell]:
        score, rate = metric.score, metric.pass_rate
        verdict = "no_verdict" if not metric.cases else "ok" if metric.gates else "not_gated"
        verdict = "regressed" if metric.regressed else verdict
        scores = f"{score.before:.3f} → {score.after:.3f}" if score else figures.NOTHING
        rates = f"{figures.percent(rate.before)} → {figures.percent(rate.after)}" if rate else figures.NOTHING
        return [
            Cell(words.quote(metric.key.title)),
            Cell(f"{metric.cases:,}"),
            Cell(f"{scores}\n{figures.score_change(score)}"),
            Cell(f"{rates}\n{figures.pass_rate_change(rate)}"),
            Cell(words(f"metric.{verdict}"), _TONES.get(verdict, "open")),
        ]

    headings = [words("metric"), words("cases"), words("mean_score"), words("pass_rate"), words("verdict")]
    return Table(headings, [row(metric) for metric in comparison.metrics], figures=[1])


def legend(comparison: Comparison, words: Words) -> str:
    return words("gate.legend", level=figures.confidence(comparison.alpha))


def reasons(comparison: Comparison, words: Words) -> list[str]:
    """Why the verdict is what it is, with the way out where there is one."""
    metrics, variants, found = comparison.metrics, _variant_names(comparison, words), list[str]()
    for metric in metrics:
        found += _regressions(metric, comparison.alpha, words)
        culprits = [name for group, name in variants.items() if metric.key in comparison.variants[group]]
        if culprits or (variants and metric.regressed):
            key = "only_together" if not culprits else "regressed" if metric.regressed else "only_alone"
            names = words.join(culprits[:MOST_ITEMS])
            found.append(words(f"gate.variants_{key}", metric=words.quote(metric.key.title), variants=names))
    if comparison.verdict == "passed":
        gates = any(metric.gates for metric in metrics)
        found.append(words("gate.no_drop", n=len(comparison.pairs)) if gates else words("gate.nothing_gates"))
    if not any(metric.cases for metric in metrics):
        shared = "verdict" if comparison.metrics else "metric" if comparison.pairs else "case"
        found.append(words(f"gate.no_shared_{shared}"))
    found += [words(f"gate.{side}_interrupted") for side in comparison.interrupted_sides]
    found += runs.too_many_errors(comparison.errors, comparison.rules.max_errors, words)
    if comparison.pairs:
        flag = words.escape("--allow-missing")
        advice = words("gate.missing_accepted" if comparison.rules.allow_missing else "gate.missing_advice", flag=flag)
        counts = {"gate.missing_cases": comparison.missing_cases, "gate.missing_results": comparison.missing_results}
        found += [words(key, n=count, advice=advice) for key, count in counts.items() if count]
    if changed := comparison.moved("changed"):
        found.append(words("gate.within_noise", n=len(changed)))
    return found


def _regressions(metric: MetricChange, alpha: float, words: Words) -> Iterator[str]:
    def evidence(change: MeanChange) -> str:
        return words(
            "gate.evidence", p="p < 0.0001" if change.p < 0.0001 else f"p = {change.p:.2g}", limit=f"{alpha:.2g}"
        )

    name = words.quote(metric.key.title)
    if (score := metric.score) and metric.score_regressed:
        key = "gate.score_rose" if metric.direction == LOWER else "gate.score_fell"
        yield words(key, metric=name, by=f"{abs(score.difference):.3g}", evidence=evidence(score))
    if (rate := metric.pass_rate) and metric.pass_rate_regressed:
        yield words("gate.pass_rate_fell", metric=name, by=f"{-100 * rate.difference:.1f}", evidence=evidence(rate))
    if metric.broken_cases:
        repeat, flag = words.escape("pytest --count 2"), words.quote(f"--noisy {shlex.quote(metric.key.title)}")
        yield words("gate.broken", metric=name, n=metric.broken_cases, repeat=repeat, flag=flag)


def notes(comparison: Comparison, baseline: Baseline, words: Words) -> list[str]:
    """What a reader should know before trusting the figures."""
    passed_over = baseline.passed_over.items()
    found = [words(f"gate.passed_over_{reason}", file=words.quote(path.name)) for path, reason in passed_over]
    if len(found) > _MOST_PASSED_OVER:
        found = [words("gate.passed_over_many", n=len(found))]
    old, now = (run.info.selection for run in comparison.runs.values())
    if old and now and not (includes(old, now) and includes(now, old)):
        before, after = (words.quote(each.arguments) or words("all_tests") for each in (old, now))
        found.append(words("gate.selection", before=before, after=after))
    if reworded := comparison.reworded:
        found.append(words("gate.reworded", n=len(reworded)))
    changed = differences(*map(hyperparameters_of, comparison.runs.values()))
    found += [
        words("gate.hyperparameter", change=hyperparameter_wording.change(name, *changed[name], words))
        for name in changed
    ]
    for metric in comparison.metrics:
        name = words.quote(metric.key.title)
        for setting, values in metric.changed.items():
            before, after = (words.quote(json.dumps(value, ensure_ascii=False)) for value in values)
            found.append(words(f"gate.{setting}_changed", metric=name, before=before, after=after))
        if metric.direction == LOWER:
            found.append(words("gate.lower_is_better", metric=name))
        elif metric.direction is None and metric.gates and metric.score and metric.score.difference:
            found.append(words("gate.no_direction", metric=name))
    if new := comparison.new_metrics:
        names = words.join(words.quote(key.title, 60) for key in new[:MOST_ITEMS])
        found.append(words("gate.new_metrics", n=len(new), metrics=names))
    return found


class Move(NamedTuple):
    metric: str
    before: str
    after: str


def moves(pair: CasePair, words: Words) -> list[Move]:
    """The results of a case that flipped or vanished."""
    caption = captions_of([new for _, new in pair.results] + pair.lost)
    flips = [Move(caption[new], state(old, words), state(new, words)) for old, new in pair.flipped]
    return flips + [Move(caption[old], state(old, words), words("state.vanished")) for old in pair.lost]


def _moved(pair: CasePair, variant: str | None, words: Words) -> str:
    found = [f"{words.quote(move.metric, 100)} {move.before} → {move.after}" for move in moves(pair, words)]
    rest = [words("more", n=len(found) - _MOST_MOVES)] if len(found) > _MOST_MOVES else []
    aside = words("aside", text=variant) if variant else ""
    return f"{words.quote(case_title(pair.after.first))}{aside} — {'; '.join(found[:_MOST_MOVES] + rest)}"


def _reworded(pair: CasePair, words: Words) -> str:
    return f"{words.quote(case_title(pair.before.first))} → {words.quote(pair.after.input, 80)}"


def captions_of(results: list[PooledResult]) -> dict[PooledResult, str]:
    named = [(each.key._replace(step=each.step).title, each.first.params) for each in results]
    return dict(zip(results, captions(named), strict=True))


def state(pooled: PooledResult, words: Words) -> str:
    if len(pooled.results) > 1 and pooled.passed is not None:
        statuses = [result.status for result in pooled.results]
        passed = statuses.count("passed")
        return words("state.share", passed=passed, n=passed + statuses.count("failed"))
    status = words(f"status.{pooled.first.status}")
    return status if pooled.score is None else f"{status} ({figures.number(pooled.score, pooled.first.threshold)})"
