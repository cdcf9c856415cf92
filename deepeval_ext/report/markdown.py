"""Markdown for a pull request. Users' text goes in code spans, where it cannot link, mention or format."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from deepeval_ext.analysis.gate import Comparison
from deepeval_ext.report import wording
from deepeval_ext.report.text import one_line
from deepeval_ext.results.run import Run
from deepeval_ext.text import printable

_LONGEST_LIST = 25  # a comment on GitHub holds 65,536 characters
_RESULT_COLUMNS = {
    "Case": "name",
    "Input": "input",
    "Output": "actual_output",
    "Metric": "label",
    "Step": "step",
    "Status": "status",
    "Score": "score",
    "Threshold": "threshold",
    "Reason": "reason",
    "Error": "error",
    "Params": "params",
    "Extra": "extra",
}


def comparison_lines(comparison: Comparison, before: Path, after: Path) -> Iterator[str]:
    yield f"## {wording.HEADLINES[comparison.verdict]}"
    yield f"\nBefore: {_quote(str(before))}, after: {_quote(str(after))}\n"
    yield from (f"- {reason}" for reason in wording.reasons(comparison, _quote))
    if comparison.metrics:
        yield ""
        yield from _heading_rows(["Metric", "Cases", "Mean score", "Change", "Pass rate", "Change", "Verdict"])
        for metric in comparison.metrics:
            figures = *wording.score_figure(metric.score), *wording.pass_rate_figure(metric.pass_rate)
            verdict = wording.metric_verdict(metric)
            yield _row(
                [_quote(metric.name), f"{metric.cases:,}", *figures, f"**{verdict}**" if metric.regressed else verdict]
            )
        yield f"\n{wording.legend(comparison)}"
    if notes := wording.notes(comparison, _quote):
        yield "\n### Notes\n"
        yield from (f"- {note}" for note in notes)
    for cases in wording.case_lists(comparison, _quote, _LONGEST_LIST):
        yield f"\n### {cases.heading}\n"
        yield from (f"- {line}" for line in cases.lines)
        if cases.left_out:
            yield f"- and {cases.left_out:,} more"


def result_lines(run: Run) -> Iterator[str]:
    yield from _heading_rows(list(_RESULT_COLUMNS))
    for record in run.records():
        yield _row(_cell(record[key]) for key in _RESULT_COLUMNS.values())


def _cell(value: Any) -> str:
    if value is None or value == {}:
        return ""
    if isinstance(value, float):
        return f"{value:g}"
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return "<br>".join(_code(line) for line in printable(text).split("\n"))


def _quote(text: str) -> str:
    return _code(one_line(text, 200))


def _code(line: str) -> str:
    if not line.strip():
        return ""
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    padding = " " if line[0] in "` " or line[-1] in "` " else ""
    return f"{fence}{padding}{line}{padding}{fence}"


def _heading_rows(headings: list[str]) -> list[str]:
    return [_row(headings), _row("---" for _ in headings)]


def _row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
