"""The report as one HTML file, with its style, its script and its data inside."""

import base64
import hashlib
import json
import zlib
from collections.abc import Iterable
from importlib import resources
from itertools import islice
from pathlib import Path
from string import Template
from typing import Any

from deepeval_ext.report.page_data import Data, fields

_SCRIPTS = (
    "dom.js",
    "diff.js",
    "charts.js",
    "overview.js",
    "evidence.js",
    "detail.js",
    "filter.js",
    "list.js",
    "main.js",
)
_ROWS_PER_BLOCK = 500  # a browser caps the length of one string, and a large run would pass the cap


def write_page(overview: Data, rows: Iterable[Data], path: Path) -> None:
    style, script = _asset("report.css"), "\n".join(map(_asset, _SCRIPTS))
    # The browser itself then refuses to load or run anything but these two.
    policy = f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}; base-uri 'none'"
    head, tail = (
        Template(part).substitute(policy=policy, style=style, script=script).encode()
        for part in _asset("report.html").split("<!-- data -->")
    )
    rows = iter(rows)
    blocks = iter(lambda: list(islice(rows, _ROWS_PER_BLOCK)), [])
    with path.open("wb") as file:
        file.write(head + _plain(overview) + _plain(next(blocks, [])))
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
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=fields)
    return text.encode("utf-8", "backslashreplace")


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath("page").joinpath(name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
