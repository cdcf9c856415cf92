"""The report as one HTML file, with its style, its script and its data inside."""

import base64
import hashlib
import json
import zlib
from collections.abc import Iterable, Iterator
from html import escape
from importlib import resources
from itertools import islice
from pathlib import Path
from string import Template
from typing import Any

from deepeval_ext.report.page_overview import Report, overview
from deepeval_ext.report.page_rows import rows
from deepeval_ext.report.words import LANGUAGES, Words, catalogue
from deepeval_ext.results.writer import encode

# They are joined into one module in this order, so each may use what those before it declare.
_SCRIPTS = ["data", "words", "dom", "format", "text", "diff", "charts", "totals", "agreement", "overview", "trend"]
_SCRIPTS += ["figures", "verdicts", "evidence", "list", "conversation", "trace", "detail", "search", "filter", "state"]
_SCRIPTS += ["controls"]
_ROWS_PER_BLOCK = 500  # a browser caps the length of one string, and a large run would pass the cap
_NUMBER_SHAPES = bytes.maketrans(b"123456789,[-", b"000000000:::")
_MOST_EXACT_DIGITS = 15


def write_page(report: Report, path: Path) -> None:
    _write(overview(report), rows(report.runs, report.cases, report.comparison), ["main"], path)


def write_review(review: dict[str, Any], path: Path) -> None:
    _write(review, iter(()), ["labels", "review"], path)


def _write(top: dict[str, Any], remaining: Iterator[Any], mode_scripts: list[str], path: Path) -> None:
    words = Words(top["language"] or "en")
    top = {"words": {language: catalogue(language) for language in LANGUAGES}, **top}
    style, script = _asset("report.css"), "\n".join(_asset(f"{name}.js") for name in _SCRIPTS + mode_scripts)
    # The browser itself then refuses to load or run anything but these two.
    policy = f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}; base-uri 'none'"
    texts = {
        "language": words.language,
        "title": escape(top["tab"][words.language]),
        "no_script": " ".join(Words(language)("no_script") for language in LANGUAGES),
    }
    head, tail = (
        Template(part).substitute(texts, policy=policy, style=style, script=script).encode()
        for part in _asset("report.html").split("<!-- data -->")
    )
    blocks: Iterable[list[Any]] = iter(lambda: list(islice(remaining, _ROWS_PER_BLOCK)), [])
    with path.open("wb") as file:
        file.write(head + _plain(top) + _plain(next(iter(blocks), [])))
        # Browsers read megabytes of page slowly and unpack them fast. A small report stays text that can be searched.
        file.writelines(map(_packed, blocks))
        file.write(tail)


def _plain(data: Any) -> bytes:
    return b'<script class="data" type="application/json">%s</script>\n' % _json(data).replace(b"<", rb"\u003c")


def _packed(data: Any) -> bytes:
    return b'<script class="data" type="application/zlib">%s</script>\n' % base64.b64encode(
        zlib.compress(_json(data), 1)
    )


def _json(data: Any) -> bytes:
    """With long whole numbers as text, since JavaScript would read 1234567890123456789 as …6800."""
    text = encode(data)
    if b":" + b"0" * (_MOST_EXACT_DIGITS + 1) not in text.translate(_NUMBER_SHAPES):
        return text
    return encode(
        json.loads(text, parse_int=lambda digits: digits if len(digits) > _MOST_EXACT_DIGITS else int(digits))
    )


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath("page").joinpath(name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
