"""All that the HTML page shows above its cases, as plain data for its script."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from deepeval_ext.analysis.gates.baseline import Baseline
from deepeval_ext.analysis.gates.regression import Comparison
from deepeval_ext.analysis.labels.agreement import Agreement
from deepeval_ext.analysis.summaries.groups import CasesByRun
from deepeval_ext.analysis.summaries.totals import count_cases, summarise, verdict_of
from deepeval_ext.analysis.summaries.trend import TrendPoint
from deepeval_ext.report.page_agreement import agreement_section
from deepeval_ext.report.page_groups import groupings
from deepeval_ext.report.text import one_line
from deepeval_ext.report.wording import gate
from deepeval_ext.report.wording import hyperparameters as hyperparameter_wording
from deepeval_ext.report.words import Words, in_each_language
from deepeval_ext.results.named_values import hyperparameters_of
from deepeval_ext.results.run import RunInfo, SavedRun

Data = dict[str, Any]


@dataclass(frozen=True)
class Report:
    runs: dict[str, SavedRun]
    cases: CasesByRun
    key: str | None = None
    """What to group by when the page opens."""
    title: str | None = None
    language: str | None = None
    """None leaves it to the browser."""
    comparison: Comparison | None = None
    baseline: Baseline | None = None
    trend: Sequence[TrendPoint] = ()
    agreement: Agreement | None = None


def overview(report: Report) -> Data:
    verdict = verdict_of(*report.runs.values())
    name = one_line(report.title or ", ".join(report.runs), 200)
    metrics = summarise([case for cases in report.cases.values() for case in cases])
    return {
        "language": report.language,
        "title": report.title,
        "tab": in_each_language(lambda words: f"{words(f'verdict.{verdict}')} · {name}"),
        "verdict": verdict,
        "runs": [_run(name, run) for name, run in report.runs.items()],
        "metrics": [asdict(metric) | {"title": metric.key.title} for metric in metrics],
        "groupings": groupings(report.cases, report.key),
        "gate": report.comparison and report.baseline and _gate(report.comparison, report.baseline),
        "agreement": report.agreement and agreement_section(report.agreement, report.cases),
        "trend": [_point(point) for point in report.trend],
    }


def _run(name: str, run: SavedRun) -> Data:
    return {
        "name": name,
        "identifier": run.identifier,
        **_about(run.info),
        "verdict": verdict_of(run),
        "cases": len(run.cases),
        "counts": count_cases(run.cases),
        "unstarted": len(run.unstarted_test_cases),
        "failed_tests": [test.__dict__ | {"name": test.name} for test in run.failed_tests],
        "versions": run.info.versions,
        "duration": run.run_duration,
        "cost": run.cost,
        "hyperparameters": hyperparameters_of(run),
        "superseded": len(run.superseded_test_cases),
    }


def _about(info: RunInfo) -> Data:
    return {
        "finished": info.finished_at and info.finished_at.isoformat(),
        "git": info.git and info.git.as_written(),
        "selection": info.selection and info.selection.arguments,
    }


def _gate(comparison: Comparison, baseline: Baseline) -> Data:
    def texts(words: Words) -> Data:
        table = gate.metrics_table(comparison, words)
        return {
            "headline": gate.headline(comparison, words).text,
            "reasons": gate.reasons(comparison, words),
            "notes": gate.notes(comparison, baseline, words),
            "legend": gate.legend(comparison, words),
            "headings": table.headings,
            "rows": [[cell._asdict() for cell in row] for row in table.rows],
        }

    return {
        **_run(baseline.path.name, baseline.run),
        "verdict": comparison.verdict,
        "metrics": [metric.key.title for metric in comparison.metrics],
        "texts": in_each_language(texts),
    }


def _point(point: TrendPoint) -> Data:
    def changes(words: Words) -> list[str]:
        return [
            hyperparameter_wording.change(words(f"trend.{kind}", name=name), *values, words)
            for (kind, name), values in point.changes.items()
        ]

    names = hyperparameter_wording.hyperparameter_names(
        [hyperparameters for hyperparameters, _, _ in point.variants], Words()
    )
    return {
        "name": point.identifier or point.file,
        **_about(point.info),
        "verdict": point.verdict,
        "failed_tests": point.failed_tests,
        "cost": point.cost,
        "cases": point.cases,
        "is_subset": point.is_subset,
        "changes": in_each_language(changes),
        "variants": [
            {
                "name": name,
                "totals": asdict(totals),
                "metrics": [{"title": each.key.title, "mean": each.mean, **asdict(each.totals)} for each in metrics],
            }
            for name, (_, totals, metrics) in zip(names, point.variants, strict=True)
        ],
    }
