"""Writing a run file: strict, indented UTF-8 JSON that appears whole or not at all."""

import itertools
import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

SCHEMA_VERSION = 1
CASE_LISTS = ("testCases", "conversationalTestCases", "supersededTestCases")


def encode(value: Any, indent: int | None = None) -> bytes:
    """Strict JSON. Half an emoji has no UTF-8 form, so it alone is written as an escape."""
    try:
        return to_json(value, indent=indent, inf_nan_mode="strings")  # far faster than `json` when it indents
    except PydanticSerializationError:
        return json.dumps(value, ensure_ascii=False, allow_nan=False, indent=indent).encode("utf-8", "backslashreplace")


def write_run(document: Mapping[str, Any], path: Path) -> None:
    """Write `document` at `path`, replacing any file there."""
    with _draft(document, path.parent) as draft:
        os.replace(draft, path)


def write_new_run(document: Mapping[str, Any], path: Path) -> Path:
    """Write `document` at `path` or, if that is taken, under the same name with a number."""
    numbered = (path.with_stem(f"{path.stem}_{number}") for number in itertools.count(2))
    with _draft(document, path.parent) as draft:
        while True:
            try:
                path.touch(exist_ok=False)
            except FileExistsError:
                path = next(numbered)
            else:
                os.replace(draft, path)
                return path


@contextmanager
def _draft(document: Mapping[str, Any], folder: Path) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f".{uuid.uuid4().hex}.tmp"
    try:
        with draft.open("xb") as file:
            file.writelines(_pieces(document))
            file.flush()
            os.fsync(file.fileno())
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def _pieces(document: Mapping[str, Any]) -> Iterator[bytes]:
    """The file, one case at a time: a case list may be any iterable, and need not fit in memory."""
    for position, (key, value) in enumerate(document.items()):
        yield (b",\n  " if position else b"{\n  ") + encode(key) + b": "
        if key not in CASE_LISTS:
            yield encode(value, indent=2).replace(b"\n", b"\n  ")
            continue
        separator = b"[\n    "
        for case in value:
            yield separator + encode(case, indent=2).replace(b"\n", b"\n    ")
            separator = b",\n    "
        yield b"[]" if separator.startswith(b"[") else b"\n  ]"
    yield b"\n}\n"
