"""Markdown for a pull request. Users' text goes in code spans, where it cannot link, mention or format."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from deepeval_ext.report import figures
from deepeval_ext.report.document import Block, Cell, Document, Table, shortened
from deepeval_ext.report.wording import runs
from deepeval_ext.report.words import Words
from deepeval_ext.results.run import SavedRun
from deepeval_ext.text import printable

LONGEST_COMMENT = 65_536  # on GitHub
_MOST_ROWS = 300
_ROOM_FOR_MORE = 2_000  # such as a link, or the marker by which a bot finds its comment again
_RESULT_COLUMNS = ["name", "input", "actual_output", "label", "step", "status", "score", "threshold"]
_RESULT_COLUMNS += ["reason", "error", "params", "extra", "id"]


def markdown_words(language: str) -> Words:
    return Words(language, _code)


def comment(document: Document, words: Words) -> str:
    """The document, with its lists and tables cut as far as it takes to fit a comment."""
    most = _MOST_ROWS
    while True:
        text = "\n\n".join(_paragraphs(document, most, words)) + "\n"
        if len(text.encode("utf-16-le")) // 2 <= LONGEST_COMMENT - _ROOM_FOR_MORE or not most:
            return text
        most = most * 2 // 3


def _paragraphs(document: Document, most_rows: int, words: Words) -> Iterator[str]:
    if document.headline:
        yield f"## {document.headline.text}"
    for block in (document.reasons, *document.blocks):
        yield from filter(None, _block(shortened(block, most_rows), words))


def _block(block: Block, words: Words) -> Iterator[str]:
    if isinstance(block, Cell):
        yield _inline(block)
        return
    if isinstance(block, Table):
        rows = (_row(map(_inline, row)) for row in block.rows)
        yield "\n".join([*_heading_rows(block.headings), *rows])
    else:
        yield block.heading and f"### {block.heading}"
        yield "\n".join(f"- {row}" for row in block.rows)
    if block.left_out:
        yield words("more", n=block.left_out)


def _inline(cell: Cell) -> str:
    text = cell.text.strip().replace("\n", "<br>")
    return f"**{text}**" if cell.tone in ("strong", "bad") else text


def result_lines(run: SavedRun, words: Words) -> Iterator[str]:
    """The table of `export`. What has no row in it, and would make it look better than the run, comes first."""
    blocks: list[Block] = [*map(Cell, runs.gaps([run], words)), *runs.errors("", run, words)]
    for block in blocks:
        yield from (f"{paragraph}\n" for paragraph in _block(block, words) if paragraph)
    yield from _heading_rows([words(f"column.{key}") for key in _RESULT_COLUMNS])
    for record in run.records():
        cells = {key: _cell(record[key]) for key in _RESULT_COLUMNS}
        cells["status"] = words(f"status.{record['status']}")
        for key, other in [("score", "threshold"), ("threshold", "score")]:
            cells[key] = "" if record[key] is None else figures.number(record[key], record[other], places=6)
        yield _row(cells.values())


def _cell(value: Any) -> str:
    if value is None or value == {}:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return "<br>".join(_code(line) for line in printable(text).split("\n"))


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
