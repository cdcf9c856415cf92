"""Reading a CSV file as spreadsheets save it, in Japan and Europe too. Every cell stays the text that it was."""

import csv
import io
import math
import re
from collections.abc import Callable
from contextlib import ExitStack
from os import PathLike
from pathlib import Path

_ENCODINGS = ["utf_8", "utf_16", "cp932", "cp1252"]
_GARBLED = 0.2  # charset-normalizer's own limit on the share of a text that makes no sense
_SEPARATORS = ",;\t"
_MOST_LINES_ABOVE_THE_HEADER = 10


def read_csv(
    path: str | PathLike[str], is_header: Callable[[list[str]], bool] = any
) -> tuple[list[str], dict[int, list[str]]]:
    """The header, and each row that is not blank: as long as the header, and under its number in a spreadsheet.

    What stands above the first line that `is_header`, such as a title, is left out. If none is, the first row is taken.
    """
    text = _text_of(Path(path))
    with ExitStack() as undo:
        undo.callback(csv.field_size_limit, csv.field_size_limit(max(len(text), csv.field_size_limit())))
        lines = io.StringIO(text, newline="").readlines()
        start, separator = _find_the_header(lines, is_header) or _find_the_header(lines, any) or (0, ",")
        rows = _rows("\n" * start + "".join(lines[start:]), separator, path)
    if not rows:
        raise ValueError(f"{path} is empty.")
    (_, _, header), *body = rows
    for _, line, row in body:
        if any(cell.strip() for cell in row[len(header) :]):
            raise ValueError(
                f"{path}, line {line}: the row has {len(row)} cells, but the header names only {header}. "
                f"Give each column a name, and put double quotes around a cell with {separator!r} in it."
            )
    return header, {number: (row + [""] * len(header))[: len(header)] for number, _, row in body}


def _find_the_header(lines: list[str], is_header: Callable[[list[str]], bool]) -> tuple[int, str] | None:
    """Its index, and the separator that makes the most cells of it, unless Excel's `sep=` line names one."""
    declared = re.match(r"sep=(.)", lines[0]) if lines else None
    separators = declared[1] if declared else _SEPARATORS
    for index, line in enumerate(lines[: _MOST_LINES_ABOVE_THE_HEADER + 1]):
        cells = {each: next(csv.reader([line], delimiter=each, skipinitialspace=True)) for each in separators}
        separator = max(separators, key=lambda each: len(cells[each]))
        if is_header(cells[separator]) and not (declared and index == 0):
            return index, separator
    return None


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
    text, is_padded = _without_padding_around_quotes(text, re.escape(separator))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=is_padded, strict=True)
    rows, line = [], 1
    try:
        for number, row in enumerate(reader, 1):
            if any(cell.strip() for cell in row):
                rows.append((number, line, row))
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f'{path}, line {line}: {error}. Close each quoted cell, and write a " in it as "".') from None
    return rows


def _without_padding_around_quotes(text: str, separator: str) -> tuple[str, bool]:
    """Also gives whether a space after a separator is padding: it is if the header has one, or if every cell does.

    Otherwise it is the cell's own, as in a file that a program wrote.
    """
    quoted = re.compile(rf'(?<![^{separator}\r\n])( *)("[^"]*(?:""[^"]*)*") *(?![^{separator}\r\n])')
    parts = quoted.split(text)  # by threes: other text, the spaces before a quoted cell, and that cell
    outline = "".join("_" if index % 3 == 2 else part for index, part in enumerate(parts))
    header, _, body = outline.replace("\r", "\n").lstrip("\n").partition("\n")
    is_padded = re.search(f"{separator} ", header) or not re.search(rf"{separator}(?! ?$| \S)", body, re.MULTILINE)
    del parts[1::3]
    return "".join(parts), bool(is_padded)
