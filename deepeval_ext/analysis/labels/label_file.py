"""Files of labels: a person's verdicts on results, as a spreadsheet or the review page saves them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

from deepeval_ext.csv_files import read_csv
from deepeval_ext.text import FORMULA

DESCRIBING_COLUMNS = ("metric", "step", "input", "actual_output")
_ANSWERS = {
    **dict.fromkeys(("pass", "passed", "true", "yes", "1", "1.0", "○", "〇", "◯", "⭕", "合格"), "pass"),
    **dict.fromkeys(("fail", "failed", "false", "no", "0", "0.0", "×", "✕", "✖", "✗", "❌", "不合格"), "fail"),
    **dict.fromkeys(("skip", "スキップ"), "skip"),
    "": "",
}
_FORMULA_GUARD = re.compile(f"^'(?='*(?:{FORMULA.pattern}))")
_LONGEST_QUOTE = 60


class LabelFileError(ValueError):
    """A file cannot be read as labels. `problem` is the key of the words that say why, and `values` fill them in."""

    def __init__(self, problem: str, **values: object) -> None:
        super().__init__(problem, values)
        self.problem, self.values = problem, {name: str(value) for name, value in values.items()}


class Label(NamedTuple):
    """One row. It may hold only a note, or say that its result was skipped."""

    id: str
    answer: str
    """"pass", "fail", "skip", or "" for none."""
    note: str
    sample_size: int | None
    """That of the review that asked for it."""
    answered_at: str
    cells: list[str]
    """Those of the `DESCRIBING_COLUMNS`."""
    path: Path
    row: int

    @property
    def passed(self) -> bool | None:
        return self.answer == "pass" if self.answer in ("pass", "fail") else None


def read_labels(path: Path) -> Iterator[Label]:
    try:
        header, rows = read_csv(path, _names_columns)
    except FileNotFoundError:
        raise LabelFileError("labels.absent", path=path) from None
    except ValueError as error:
        raise LabelFileError("labels.unreadable", cause=error) from None
    names = _column_names(header, path)
    saved_at = f"{datetime.fromtimestamp(path.stat().st_mtime, timezone.utc):%Y-%m-%dT%H:%M:%S.%fZ}"
    for row, cells in rows.items():
        cell = dict(zip(names, cells, strict=True))
        if (answer := _ANSWERS.get(_plain(cell["human"]))) is None:
            if not _names_columns(cells):
                raise LabelFileError("labels.unknown_word", path=path, row=row, word=cell["human"][:_LONGEST_QUOTE])
            names = _column_names(cells, path)  # of a file that was joined to the first
            continue
        result_id, note = _plain(cell["id"]), _FORMULA_GUARD.sub("", cell.get("note", "").strip())
        if answer and not result_id:
            raise LabelFileError("labels.no_id", path=path, row=row)
        if result_id and (answer or note):
            size = re.fullmatch(r"(\d{1,9})(\.0)?", cell.get("sample_size", "").strip())
            answered_at = cell.get("answered_at", "").strip() or saved_at
            described = [cell.get(name, "") for name in DESCRIBING_COLUMNS]
            yield Label(result_id, answer, note, int(size[1]) if size else None, answered_at, described, path, row)


def one_for_each_result(labels: Iterable[Label]) -> dict[str, Label]:
    """By result ID. A verdict comes before a skip, and every note is kept."""
    joined: dict[str, Label] = {}
    for label in labels:
        first = joined.setdefault(label.id, label)
        if {first.answer, label.answer} == {"pass", "fail"}:
            place = {"path": label.path, "row": label.row, "other_path": first.path, "other_row": first.row}
            raise LabelFileError("labels.conflict", id=label.id, **place)
        if first is not label:
            kept = max(first, label, key=lambda each: (each.passed is not None, bool(each.answer), each.answered_at))
            note = first.note if label.note in first.note else " / ".join(filter(None, (first.note, label.note)))
            joined[label.id] = kept._replace(note=note, sample_size=first.sample_size or label.sample_size)
    return joined


def holds_labels(path: Path) -> bool:
    """Whether the file has the columns of one, whatever is written in them."""
    with suppress(ValueError, OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
        if (header := file.readline()).startswith('"case",') and "human" not in _plain(header):
            return False  # an export as it was written, which may be too large to read quickly
        return _names_columns(read_csv(path, _names_columns)[0])
    return False


def _names_columns(cells: list[str]) -> bool:
    return {"id", "human"} <= set(map(_plain, cells))


def _column_names(header: list[str], path: Path) -> list[str]:
    names = list(map(_plain, header))
    for name in ("id", "human"):
        if names.count(name) != 1:
            raise LabelFileError("labels.columns", path=path, name=name, n=names.count(name), columns=", ".join(header))
    return names


def _plain(cell: str) -> str:
    """Without case, width, spaces around it, or the selector that makes a sign an emoji.

    Where files were joined, a byte order mark stands before the first cell, whose quotes are then part of it.
    """
    return unicodedata.normalize("NFKC", cell).replace("\ufe0f", "").strip().strip('\ufeff"').casefold()
