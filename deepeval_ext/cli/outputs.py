"""Printing a command's answer, and writing it to the files that `-o` names."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from deepeval_ext.cli.options import Language
from deepeval_ext.report import files, markdown
from deepeval_ext.report.document import Document
from deepeval_ext.report.words import Words
from deepeval_ext.results.writer import encode
from deepeval_ext.text import printable


def write_answers(
    document: Callable[[Words], Document],
    data: Callable[[], Any],
    outputs: list[Path] | None,
    being_read: list[Path],
    language: Language,
) -> None:
    words, in_markdown = Words(language.value), markdown.markdown_words(language.value)
    for output in outputs or ():
        files.prepare(output, being_read, (".md", ".json"))
    for output in outputs or ():
        if output.suffix.lower() == ".json":
            output.write_bytes(encode(data(), indent=2) + b"\n")
        else:
            output.write_bytes(markdown.comment(document(in_markdown), in_markdown).encode())
    show(document(words), words)


def show(document: Document, words: Words, fold: bool = True) -> None:
    from deepeval_ext.report.terminal import print_document  # rich is slow to import, and `report` does without it

    print_document(document, words, fold=fold)


def say(*lines: str) -> None:
    for line in lines:
        print(printable(line))
