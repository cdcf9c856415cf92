"""The files that `export` and `compare -o` write, by extension."""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from deepeval_ext.analysis.cases import RepeatedCase
from deepeval_ext.analysis.gate import Comparison, Movement
from deepeval_ext.report import markdown, wording
from deepeval_ext.report.spreadsheet import write_csv
from deepeval_ext.results.run import Run
from deepeval_ext.results.writer import encode


def _write_lines(lines: Iterable[bytes], path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(line + b"\n" for line in lines)


def _comparison_json(comparison: Comparison, before: Path, after: Path) -> bytes:
    def describe(case: RepeatedCase) -> dict[str, Any]:
        return {"name": case.name, "test": case.node_id, "input": case.first.question, "output": case.first.answer}

    def moved(movement: Movement) -> list[dict[str, Any]]:
        return [
            describe(pair.after) | {"metrics": [move._asdict() for move in wording.moves(pair)]}
            for pair in comparison.moved(movement)
        ]

    document = {
        "verdict": comparison.verdict,
        "before": str(before),
        "after": str(after),
        "reasons": wording.reasons(comparison, str),
        "notes": wording.notes(comparison, str),
        "alpha": comparison.alpha,
        "paired_cases": len(comparison.pairs),
        "metrics": [asdict(metric) | {"regressed": metric.regressed} for metric in comparison.metrics],
        "regressed": moved("regressed"),
        "fixed": moved("fixed"),
        "incomplete": moved("incomplete"),
        "vanished": [describe(case) for case in comparison.vanished],
        "new": [describe(case) for case in comparison.new],
    }
    return encode(document, indent=2)


EXPORTS: dict[str, Callable[[Run, Path], None]] = {
    ".csv": write_csv,
    ".jsonl": lambda run, path: _write_lines(map(encode, run.records()), path),
    ".md": lambda run, path: _write_lines(map(str.encode, markdown.result_lines(run)), path),
}


def write_comparison(comparison: Comparison, before: Path, after: Path, path: Path) -> None:
    if path.suffix.lower() == ".json":
        _write_lines([_comparison_json(comparison, before, after)], path)
    else:
        _write_lines(map(str.encode, markdown.comparison_lines(comparison, before, after)), path)
