"""What `compare`, `summary` and `agreement` found, as JSON for scripts: whole, and in English whatever the language."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from deepeval_ext.analysis.gates.baseline import Baseline
from deepeval_ext.analysis.gates.regression import Comparison, MetricChange
from deepeval_ext.analysis.labels.agreement import Agreement, Disagreement, MetricAgreement
from deepeval_ext.analysis.pairing.changes import Movement
from deepeval_ext.analysis.pairing.t_test import MeanChange
from deepeval_ext.analysis.summaries.groups import Group
from deepeval_ext.analysis.summaries.totals import (
    MetricSummary,
    Totals,
    disagreeing_repeats,
    summarise,
    totals_of_cases,
    verdict_of,
)
from deepeval_ext.analysis.summaries.variants import Grouping, Variant
from deepeval_ext.report.wording import agreement as agreement_wording
from deepeval_ext.report.wording import gate
from deepeval_ext.report.words import Words
from deepeval_ext.results.identity import MetricKey, RepeatedCase
from deepeval_ext.results.named_values import differences, hyperparameters_of
from deepeval_ext.results.run import SavedRun

Data = dict[str, Any]


def of_comparison(comparison: Comparison, baseline: Baseline, after: Path) -> Data:
    words = Words()

    def moved(movement: Movement) -> list[Data]:
        return [
            _case(pair.after)
            | {"metrics": [move._asdict() for move in gate.moves(pair, words)]}
            | {"within_noise": comparison.movement(pair) == "changed"}
            for pair in comparison.pairs
            if pair.movement == movement
        ]

    changed = differences(*map(hyperparameters_of, comparison.runs.values()))
    return {
        "verdict": comparison.verdict,
        "before": str(baseline.path),
        "after": str(after),
        "reasons": gate.reasons(comparison, words),
        "notes": gate.notes(comparison, baseline, words),
        "hyperparameters": {name: {"before": old, "after": new} for name, (old, new) in changed.items()},
        "alpha": comparison.alpha,
        "paired_cases": len(comparison.pairs),
        "errors": comparison.errors,
        "metrics": [_metric_change(metric) for metric in comparison.metrics],
        "regressed": moved("regressed"),
        "fixed": moved("fixed"),
        "incomplete": moved("incomplete"),
        "reworded": [_case(pair.after) | {"before": pair.before.input} for pair in comparison.reworded],
        "vanished": [_case(case) for case in comparison.vanished],
        "new": [_case(case) for case in comparison.new],
        "runs": {side: _run(run) for side, run in comparison.runs.items()},
    }


def _case(case: RepeatedCase) -> Data:
    return {"name": case.name, "test": case.node_id, "input": case.first.question, "output": case.first.answer}


def _key(key: MetricKey) -> Data:
    return {"name": key.name, "step": key.step or None}


def _metric_change(metric: MetricChange) -> Data:
    fields = {name: value for name, value in asdict(metric).items() if name != "key"}
    return {**_key(metric.key), **fields, "regressed": metric.regressed}


def _run(run: SavedRun) -> Data:
    return {
        "verdict": verdict_of(run),
        "failed_tests": [
            {"name": test.name, "test": test.node_id, "error": test.error, "location": test.location}
            for test in run.failed_tests
        ],
        "errored": [
            {"name": case.given_name, "input": case.question, "error": case.first_error} for case in run.errored_cases
        ],
        "unstarted": [{"name": case.given_name, "input": case.question} for case in run.unstarted_test_cases],
    }


def of_grouping(grouping: Grouping, runs: Mapping[str, SavedRun]) -> Data:
    def name(group: Group) -> str:
        value = "(none)" if group.value is None and grouping.key else group.value
        parts = [] if value is None else [value]
        parts += [", ".join(map("=".join, group.hyperparameters))] if group.hyperparameters else []
        return " · ".join(parts) if parts else "(none)" if len(grouping.groups) > 1 else "all"

    def describe(group: Group, variant: Variant | None) -> Data:
        return {
            "name": name(group),
            "value": group.value,
            "hyperparameters": dict(group.cases[0].hyperparameters) if group.cases else {},
            **_totals(totals := totals_of_cases(group.cases)),
            "token_cost": totals.token_cost,
            "completion_time": totals.completion_time,
            "against": variant and name(variant.against),
            "verdict": variant and variant.standing,
            "metrics": [_metric(metric, variant) for metric in summarise(group.cases)],
            "disagreeing_repeats": [
                _case(case) | {"metrics": [_key(each.key) | {"pass_rate": each.passed} for each in results]}
                for case, results in disagreeing_repeats(group.cases).items()
            ],
        }

    return {
        "by": grouping.key,
        "groups": [describe(group, grouping.variants.get(group)) for group in grouping.groups],
        "runs": {name: _run(run) for name, run in runs.items()},
    }


def _totals(totals: Totals) -> Data:
    low, high = totals.interval or (None, None)
    rate = {"pass_rate": totals.pass_rate, "low": low, "high": high}
    return {"cases": totals.cases, "counts": totals.counts, **rate, "cost": totals.cost}


def _metric(metric: MetricSummary, variant: Variant | None) -> Data:
    difference = None
    if variant and (tests := variant.tests.get(metric.key)):
        difference = {
            **_change("pass_rate", tests.pass_rate),
            "score": _change("mean", tests.score),
            "cases": tests.cases,
            "alpha": variant.alpha,
            "verdict": variant.standing_for(metric.key),
        }
    about = {"mean_score": metric.mean, "nothing_judged": metric.nothing_judged, "difference": difference}
    return {**_key(metric.key), **_totals(metric.totals), **about}


def _change(name: str, change: MeanChange | None) -> Data:
    low, high = (change and change.interval) or (None, None)
    return {name: change and change.difference, "low": low, "high": high}


def of_agreement(agreement: Agreement) -> Data:
    unused = {"unmatched": len(agreement.unmatched), "without_verdict": agreement.without_verdict}
    return {
        "metrics": [_metric_agreement(metric) for metric in agreement.metrics],
        "labels": {"read": len(agreement.labels), **unused},
        "notes": agreement_wording.notes(agreement, Words()),
    }


def _metric_agreement(metric: MetricAgreement) -> Data:
    corrected, best = metric.corrected, metric.best_threshold
    return {
        **_key(metric.key),
        "results": metric.results,
        "labelled": metric.labelled,
        "kappa": metric.kappa,
        "true_passes": metric.passes.passed_by_person,
        "true_fails": metric.failures.failed_by_person,
        "false_passes": len(metric.false_passes),
        "false_fails": len(metric.false_fails),
        "judge_pass_rate": metric.judge_pass_rate,
        "corrected_pass_rate": corrected and corrected._asdict(),
        "why_uncorrected": None if corrected else agreement_wording.why_uncorrected(metric, Words()),
        "best_threshold": best and {"threshold": best.threshold, "agreed": best.agreed},
        "disagreements": [_disagreement(each) for each in metric.false_passes + metric.false_fails],
    }


def _disagreement(wrong: Disagreement) -> Data:
    result_id, case, step, result, _ = wrong.judged
    judged = wrong.judged.span or case
    about = {"id": result_id, "name": case.given_name, "input": judged.question, "output": judged.answer}
    verdict = {"status": result.status, "score": result.score, "reason": result.reason}
    return {**about, "step": step or None, **verdict, "note": wrong.note or None}
