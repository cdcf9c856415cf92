"""The files that `-o` writes, by extension."""

from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any

from deepeval_ext.report import markdown
from deepeval_ext.report.document import Document
from deepeval_ext.report.spreadsheet import write_csv
from deepeval_ext.report.words import Words
from deepeval_ext.results.run import SavedRun
from deepeval_ext.results.writer import encode

EXPORTS = (".csv", ".jsonl", ".md")
ANSWERS = (".md", ".json")


class OutputError(ValueError):
    """The file that was named is not one to write."""


def write_export(run: SavedRun, path: Path, language: str) -> None:
    if path.suffix.lower() == ".csv":
        write_csv(run, path)
    elif path.suffix.lower() == ".jsonl":
        _write_lines(map(encode, run.records()), path)
    else:
        _write_lines(map(str.encode, markdown.result_lines(run, markdown.markdown_words(language))), path)


def write_answer(document: Callable[[Words], Document], data: Callable[[], Any], path: Path, language: str) -> None:
    if path.suffix.lower() == ".json":
        _write_lines([encode(data(), indent=2)], path)
    else:
        words = markdown.markdown_words(language)
        path.write_bytes(markdown.comment(document(words), words).encode())


def _write_lines(lines: Iterable[bytes], path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(line + b"\n" for line in lines)


def require_format(output: Path, extensions: Collection[str]) -> None:
    if output.suffix.lower() not in extensions:
        raise OutputError(f"{output}: the name must end in {' or '.join(extensions)}, which sets the format")


def prepare(output: Path, inputs: Iterable[Path]) -> None:
    """Make the folder of a file that is to be written, and refuse one that is being read."""
    output.parent.mkdir(parents=True, exist_ok=True)
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise OutputError(f"{output} is one of the files being read, and would be overwritten: name another file")
