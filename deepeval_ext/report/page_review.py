"""A sample of results for a person to label, as plain data for the page's script. No verdict is among it."""

import shlex
from pathlib import Path
from typing import Any

from deepeval_ext.analysis.labels.label_file import DESCRIBING_COLUMNS
from deepeval_ext.analysis.labels.sampling import JudgedResult, Population, draw_sample
from deepeval_ext.report import spreadsheet
from deepeval_ext.report.page_overview import Report, heading
from deepeval_ext.report.page_rows import step_fields, text_fields
from deepeval_ext.results.identity import MetricKey
from deepeval_ext.results.questions import question_of
from deepeval_ext.results.result_ids import fields_given_on_request, reads_the_trace
from deepeval_ext.text import FORMULA

Data = dict[str, Any]
_JUDGED = {"input", "actual_output", "expected_output", "context", "retrieval_context", "metadata", "mcp", "turns"}
_JUDGED |= {"tools_called", "expected_tools", "scenario", "expected_outcome", "user_description", "chatbot_role"}


def review(report: Report, population: Population, size: int, run_path: Path) -> Data:
    """The population's labels are those given earlier, which the page shows and adds to."""
    sample = {key: draw_sample(results, size) for key, results in population.by_metric.items()}
    # The metrics that name a judge come first, as they are the ones most in need of a check.
    keys = sorted(sample, key=lambda key: not any(each.result.evaluation_model for each in sample[key]))
    return {
        **heading(report, "review"),
        "runs": [{"name": name} for name in report.runs],
        "run_argument": shlex.quote(run_path.as_posix()),
        "sample_size": size,
        "items": [_item(key, each) for key in keys for each in sample[key]],
        "labels": {label.id: label._asdict() | {"path": None} for label in population.labels.values()},
        "describing_columns": DESCRIBING_COLUMNS,
        "formula": FORMULA.pattern,
    }


def _item(key: MetricKey, judged: JudgedResult) -> Data:
    case, span, result = judged.case, judged.span, judged.result
    shown = _JUDGED.union(fields_given_on_request(result))
    given = {
        "evaluation_steps": result.noted("evidence").get("evaluation_steps"),  # which a G-Eval wrote for itself
        "expected_label": (result.extra or {}).get("expectedLabel"),
    }
    texts = key.name, judged.step, (span or case).question, (span or case).answer
    return {
        "id": judged.id,
        "metric": key.name,
        "title": key.title,
        "step": judged.step,
        "asks": question_of(result) | {name: value for name, value in given.items() if value is not None},
        "case": {name: value for name, value in text_fields(case).items() if name in shown},
        "trace": [step_fields(*step) for step in case.trace.tree()] if case.trace else [],
        "reads_trace": reads_the_trace(result),
        "span": span and step_fields(span),
        "cells": [spreadsheet.cell(text) for text in texts],
    }
