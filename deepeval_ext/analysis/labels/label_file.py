"""A file of labels: a person's verdicts on results, as a spreadsheet or the review page saves them."""

import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from deepeval_ext.csv_files import read_csv

_PASSES = ("pass", "passed", "true", "yes", "1", "1.0", "○", "〇", "◯", "⭕", "合格")
_FAILURES = ("fail", "failed", "false", "no", "0", "0.0", "×", "✕", "✖", "✗", "❌", "不合格")
_MEANINGS = dict.fromkeys(_PASSES, True) | dict.fromkeys(_FAILURES, False)
_WORDS = "pass/fail, true/false, yes/no, 1/0, ○/× or 合格/不合格"
_LONGEST_QUOTE = 60


class LabelFileError(ValueError):
    """The file cannot be read as labels."""


class Label(NamedTuple):
    passed: bool
    note: str
    row: int


def read_labels(path: Path) -> dict[str, Label]:
    """The labels by result ID. A row whose `human` is blank has none."""
    try:
        header, rows = read_csv(path, _names_columns)
    except ValueError as error:
        raise LabelFileError(str(error)) from None
    columns = _columns(header, path)
    labels: dict[str, Label] = {}
    for row, cells in rows.items():
        result_id, word = _plain(cells[columns["id"]]), _plain(typed := cells[columns["human"]])
        if not word or (result_id, word) == ("id", "human"):  # the last, where files were joined
            continue
        if word not in _MEANINGS:
            raise LabelFileError(
                f'{path}, row {row}: "{typed[:_LONGEST_QUOTE]}" is not a label. Write {_WORDS}, or leave it blank.'
            )
        if not result_id:
            raise LabelFileError(f"{path}, row {row}: the label has no id. Copy its result's id from `export`.")
        label = Label(_MEANINGS[word], cells[columns["note"]].strip() if "note" in columns else "", row)
        first = labels.setdefault(result_id, label)
        if first.passed != label.passed:
            raise LabelFileError(
                f"{path}, row {row}: the label of {result_id} conflicts with that in row {first.row}. "
                "Both rows are of the same output and metric: make them agree, or leave one blank."
            )
        if not first.note:
            labels[result_id] = first._replace(note=label.note)
    return labels


def holds_labels(path: Path) -> bool:
    """Whether the file has the columns of one, whatever is written in them."""
    with suppress(ValueError, OSError):
        return _names_columns(read_csv(path, _names_columns)[0])
    return False


def _names_columns(cells: list[str]) -> bool:
    return {"id", "human"} <= set(map(_plain, cells))


def _columns(header: list[str], path: Path) -> dict[str, int]:
    names = list(map(_plain, header))
    for name in ("id", "human"):
        if names.count(name) != 1:
            raise LabelFileError(
                f'{path} has {names.count(name) or "no"} columns named "{name}", and needs one. '
                f'Use the file that `report --review` downloads, or add a "human" column to an export. '
                f"Its columns: {', '.join(header)}"
            )
    return {name: names.index(name) for name in ("id", "human", "note") if name in names}


def _plain(cell: str) -> str:
    """Without case, width, spaces around it, or the selector that makes a sign an emoji."""
    return unicodedata.normalize("NFKC", cell).replace("\ufe0f", "").strip().casefold()
