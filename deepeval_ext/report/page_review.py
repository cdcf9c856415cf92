"""A sample of results for a person to label, as plain data for the page's script. No verdict is among it."""

import re
from collections.abc import Mapping
from typing import Any

from deepeval_ext.analysis.labels.label_file import Label
from deepeval_ext.analysis.labels.sampling import JudgedResult
from deepeval_ext.report import spreadsheet
from deepeval_ext.report.page_rows import case_without_verdicts, step_without_verdicts
from deepeval_ext.report.text import one_line
from deepeval_ext.report.words import in_each_language
from deepeval_ext.results.case import MetricResult
from deepeval_ext.results.identity import MetricKey
from deepeval_ext.results.result_ids import is_about_the_judge

Data = dict[str, Any]
_UNINFORMATIVE_PARAMS = ("name", "reply", "evaluation_params")
_LOGGED_CRITERIA = re.compile(r"Criteria:\n(.*?)\s*\nEvaluation Steps:", re.DOTALL)


def review(
    sample: Mapping[MetricKey, list[JudgedResult]],
    labels: Mapping[str, Label],
    run_name: str,
    title: str | None,
    language: str | None,
) -> Data:
    """`labels` are those given earlier, which the page shows and adds to."""
    # The metrics that name a judge come first, as they are the ones most in need of a check.
    keys = sorted(sample, key=lambda key: not any(each.result.evaluation_model for each in sample[key]))
    return {
        "language": language,
        "title": title,
        "tab": in_each_language(lambda words: f"{words('review')} · {one_line(title or run_name, 200)}"),
        "runs": [{"name": run_name}],
        "items": [_item(key, each) for key in keys for each in sample[key]],
        "labels": {
            result_id: {"human": "pass" if label.passed else "fail", "note": label.note}
            for result_id, label in labels.items()
        },
        "formula": spreadsheet.FORMULA.pattern,
    }


def _item(key: MetricKey, judged: JudgedResult) -> Data:
    case, span = judged.case, judged.span
    return {
        "id": judged.id,
        "metric": key.name,
        "title": key.title,
        "step": judged.step,
        "asks": _asks(judged.result),
        "case": case_without_verdicts(case),
        "span": span and step_without_verdicts(span),
        "cells": [
            spreadsheet.cell(text) for text in (key.name, judged.step, (span or case).question, (span or case).answer)
        ],
    }


def _asks(result: MetricResult) -> Data:
    """What the run records of the question. The judge's prompts will not do: only a failure has them."""
    asks = {k: v for k, v in result.params.items() if not (k in _UNINFORMATIVE_PARAMS or is_about_the_judge(k))}
    if not asks and (logged := _LOGGED_CRITERIA.match(result.verbose_logs or "")) and logged[1] != "None":
        asks["criteria"] = logged[1]  # all that a stock file has of a G-Eval's question
    if result.extra and (expected := result.extra.get("expectedLabel")) is not None:
        asks["expected_label"] = expected
    return asks
