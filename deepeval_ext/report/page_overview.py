"""All that the HTML page shows above its cases, as plain data for its script."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from deepeval_ext.analysis.gates.baseline import Baseline
from deepeval_ext.analysis.gates.regression import Comparison
from deepeval_ext.analysis.labels.agreement import Agreement
from deepeval_ext.analysis.summaries.groups import CasesByRun
from deepeval_ext.analysis.summaries.totals import count_cases, summarise, verdict_of
from deepeval_ext.analysis.summaries.trend import Change, TrendPoint
from deepeval_ext.report.page_agreement import agreement_section
from deepeval_ext.report.page_groups import groupings
from deepeval_ext.report.wording import gate
from deepeval_ext.report.wording import hyperparameters as hyperparameter_wording
from deepeval_ext.report.wording.runs import errors
from deepeval_ext.report.words import Words, in_each_language
from deepeval_ext.results.identity import group_repeats
from deepeval_ext.results.named_values import hyperparameters_of
from deepeval_ext.results.run import SavedRun
from deepeval_ext.text import one_line

Data = dict[str, Any]


@dataclass
class Report:
    runs: dict[str, SavedRun]
    key: str | None = None
    """What to group by when the page opens."""
    title: str | None = None
    language: str | None = None
    """None leaves it to the browser."""
    comparison: Comparison | None = None
    baseline: Baseline | None = None
    notice: dict[str, str] | None = None
    """In each language."""
    trend: Sequence[TrendPoint] = ()
    agreement: Agreement | None = None

    @cached_property
    def cases(self) -> CasesByRun:
        return {name: self.comparison.cases if self.comparison else group_repeats(r) for name, r in self.runs.items()}


def heading(report: Report, key: str) -> Data:
    """`key` is that of the words with which the browser's tab starts."""
    name = one_line(report.title or ", ".join(report.runs), 200)
    tab = in_each_language(lambda words: f"{words(key)} · {name}")
    return {"language": report.language, "title": report.title, "tab": tab}


def overview(report: Report) -> Data:
    verdict, comparison = verdict_of(*report.runs.values()), report.comparison
    metrics = summarise([case for cases in report.cases.values() for case in cases])
    return {
        **heading(report, f"gate.{comparison.verdict}" if comparison else f"verdict.{verdict}"),
        "notice": report.notice,
        "verdict": verdict,
        "runs": [_run(name, run) for name, run in report.runs.items()],
        "metrics": [asdict(metric) | {"title": metric.key.title} for metric in metrics],
        "groupings": groupings(report.cases, report.key),
        "gate": comparison and report.baseline and _gate(comparison, report.baseline),
        "agreement": report.agreement and agreement_section(report.agreement, report.cases),
        "trend": [_point(point) for point in report.trend],
    }


def _run(name: str, run: SavedRun) -> Data:
    info = run.info
    return {
        "name": name,
        "identifier": run.identifier,
        "finished": info.finished_at and info.finished_at.isoformat(),
        "git": info.git and info.git.as_written(),
        "selection": info.selection and info.selection.arguments,
        "verdict": verdict_of(run),
        "cases": len(run.cases),
        "counts": count_cases(run.cases),
        "unstarted": len(run.unstarted_test_cases),
        "failed_tests": len(run.failed_tests),
        "skipped_tests": len(run.skipped_tests),
        "versions": info.versions,
        "duration": run.run_duration,
        "cost": run.cost,
        "hyperparameters": hyperparameters_of(run),
        "superseded": len(run.superseded_test_cases),
    }


def _gate(comparison: Comparison, baseline: Baseline) -> Data:
    def texts(words: Words) -> Data:
        table = gate.metrics_table(comparison, words)
        return {
            "reasons": gate.reasons(comparison, words),
            "notes": gate.notes(comparison, baseline, words),
            "errors": [asdict(each) for each in errors(words("gate.before"), baseline.run, words)],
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
    def describe(change: Change, words: Words) -> str:
        name = words(f"trend.{change.kind}", name=change.name)
        return hyperparameter_wording.change(name, change.before, change.after or [], words) if change.before else name

    names = hyperparameter_wording.hyperparameter_names([each for each, _, _ in point.variants], Words())
    return {
        **_run(point.name, point.run),
        "verdict": point.verdict,
        "cost": point.cost,
        "is_subset": point.is_subset,
        "changes": in_each_language(lambda words: [describe(change, words) for change in point.changes]),
        "variants": [
            {
                "name": name,
                "totals": asdict(totals),
                "metrics": [{"title": each.key.title, "mean": each.mean, **asdict(each.totals)} for each in metrics],
            }
            for name, (_, totals, metrics) in zip(names, point.variants, strict=True)
        ],
    }
