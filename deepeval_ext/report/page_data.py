"""What the HTML page shows, as plain data for its script."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from deepeval_ext.analysis.cases import RepeatedCase, group_repeats
from deepeval_ext.analysis.gate import CasePair, Comparison
from deepeval_ext.analysis.summary import summarise
from deepeval_ext.report import wording
from deepeval_ext.results.case import Case, MetricResult
from deepeval_ext.results.record import Record
from deepeval_ext.results.run import Run

Data = dict[str, Any]
# The page gets these in another form: results in one list, verdicts as a status, older keys under today's names.
_RESHAPED = frozenset(
    {"metrics_data", "expectations_data", "success", "order"}
    | {"additional_metadata", "turn_pairs", "multimodal_input", "multimodal_actual_output"}
)


def overview(run: Run, path: Path, cases: list[RepeatedCase]) -> Data:
    return {
        **_about(run, path),
        "identifier": run.identifier,
        "versions": run.info.versions,
        "duration": run.run_duration,
        "cost": run.evaluation_cost,
        "hyperparameters": run.hyperparameters,
        "superseded": len(run.superseded_test_cases),
        "metrics": [asdict(metric) for metric in summarise(cases)],
    }


def trend_point(run: Run, path: Path) -> Data:
    metrics = [
        {"name": metric.name, "pass_rate": metric.pass_rate, "interval": metric.interval, "mean": metric.mean}
        for metric in summarise(group_repeats(run))
    ]
    return {**_about(run, path), "metrics": metrics}


def _about(run: Run, path: Path) -> Data:
    return {
        "file": path.name,
        "interrupted": run.info.status == "interrupted",
        "finished": run.info.finished_at and run.info.finished_at.isoformat(),
        "git": run.info.git,
        "counts": Counter(case.status for case in run.cases),
    }


def gate(comparison: Comparison, baseline: Run, path: Path) -> Data:
    return {
        **_about(baseline, path),
        "verdict": comparison.verdict,
        "headline": wording.HEADLINES[comparison.verdict],
        "reasons": wording.reasons(comparison, str),
        "notes": wording.notes(comparison, str),
        "legend": wording.legend(comparison),
        "metrics": [
            {
                "name": metric.name,
                "cases": metric.cases,
                "score": wording.score_figure(metric.score)._asdict(),
                "pass_rate": wording.pass_rate_figure(metric.pass_rate)._asdict(),
                "verdict": wording.metric_verdict(metric),
            }
            for metric in comparison.metrics
        ],
    }


def rows(cases: list[RepeatedCase], comparison: Comparison | None) -> Iterator[Data]:
    """A row for each case and each repeat of it, then for each case that only the baseline has."""
    pairs = {pair.after: pair for pair in comparison.pairs} if comparison else {}
    for group, case in enumerate(cases):
        pair = pairs.get(case)
        earlier = {id(result): old.score for old, new in pair.checks for result in new.results} if pair else {}
        for number, repeat in enumerate(case.repeats):
            row = _row(repeat, group, earlier)
            if pair:
                row |= _against_baseline(pair, number)
            elif comparison:
                row["change"] = "new"
            yield row
    for group, case in enumerate(comparison.vanished if comparison else (), len(cases)):
        yield _row(case.first, group, {}) | {"change": "vanished"}


def _row(case: Case, group: int, earlier_scores: dict[int, float | None]) -> Data:
    labelled = case.labelled_results()
    results = [_result(result, label, place, earlier_scores.get(id(result))) for label, place, result in labelled]
    row = fields(case)
    if case.trace:
        positions = {id(result): position for position, (_, _, result) in enumerate(labelled)}
        row["trace"] = [
            fields(span)
            | {
                "input": span.input,
                "output": span.output,
                "results": [positions[id(result)] for result in span.metrics_data or ()],
            }
            for span in case.trace.spans
        ]
    return {"title": case.given_name, "group": group, "case": row, "results": results}


def _result(result: MetricResult, label: str, place: str, earlier_score: float | None) -> Data:
    data = dict(fields(result), label=label, status=result.status)
    if place:
        data["place"] = place
    if earlier_score is not None:
        data["was"] = earlier_score
    return data


def _against_baseline(pair: CasePair, repeat: int) -> Data:
    before = pair.before.repeats[repeat % len(pair.before.repeats)]
    earlier: Data = {"answer": before.answer}
    if pair.flipped or pair.lost:
        earlier["moves"] = wording.moves(pair)
    return {"change": pair.movement, "before": earlier}


def fields(record: Record) -> Data:
    """A record's keys, less those that are null or false. Those that this release does not know go under `other`."""
    known = {
        key: value
        for key, value in record.__dict__.items()
        if value is not None and value is not False and key not in _RESHAPED
    }
    if record.__pydantic_extra__:
        known["other"] = record.__pydantic_extra__
    return known
