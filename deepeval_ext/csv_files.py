"""Reading a CSV file as spreadsheets save it, in Japan and Europe too. Every cell stays the text that it was."""

import csv
import io
import math
from contextlib import ExitStack
from os import PathLike
from pathlib import Path

_ENCODINGS = ["utf_8", "utf_16", "cp932", "cp1252"]
_GARBLED = 0.2  # charset-normalizer's own limit on the share of a text that makes no sense
_SEPARATORS = ",;\t"


def read_csv(path: str | PathLike[str]) -> tuple[list[str], list[list[str]]]:
    """The header and the rows, each as long as the header. Blank rows are left out."""
    header, rows = read_numbered_csv(path)
    return header, list(rows.values())


def read_numbered_csv(path: str | PathLike[str]) -> tuple[list[str], dict[int, list[str]]]:
    """`read_csv`, with each row under the number that a spreadsheet shows beside it."""
    text = _text_of(Path(path))
    first_line = text.lstrip("\r\n").partition("\n")[0].partition("\r")[0]
    with ExitStack() as undo:
        undo.callback(csv.field_size_limit, csv.field_size_limit(max(len(text), csv.field_size_limit())))
        separator = max(_SEPARATORS, key=lambda each: len(next(csv.reader([first_line], delimiter=each), [])))
        rows = _rows(text, separator, path)
    if not rows:
        raise ValueError(f"{path} is empty.")
    (_, _, header), *body = rows
    for _, line, row in body:
        if any(cell.strip() for cell in row[len(header) :]):
            raise ValueError(
                f"{path}, line {line}: the row has {len(row)} cells, but the first row names only {header}. "
                f"Put the column names in the first row, and double quotes around a cell with {separator!r} in it."
            )
    return header, {number: (row + [""] * len(header))[: len(header)] for number, _, row in body}


def _text_of(path: Path) -> str:
    from charset_normalizer import from_path  # slow to load

    readings = list(from_path(path, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False))
    # The library's favourite can be wrong for a few characters: it reads "±½" in UTF-8 as Shift_JIS.
    certain = [each for each in readings if each.bom or each.encoding == "utf_8"]
    likely = certain or [each for each in readings if each.chaos < _GARBLED]
    if len(likely) != 1:
        raise ValueError(f'{path} is not UTF-8, and its encoding is not clear. In Excel, save it as "CSV UTF-8".')
    return str(likely[0])


def _rows(text: str, separator: str, path: str | PathLike[str]) -> list[tuple[int, int, list[str]]]:
    """Each with its number, and the line on which it starts."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
    rows, line = [], 1
    try:
        for number, row in enumerate(reader, 1):
            if any(cell.strip() for cell in row):
                rows.append((number, line, row))
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f'{path}, line {line}: {error}. Close each quoted cell, and write a " in it as "".') from None
    return rows
