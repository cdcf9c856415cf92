"""Writing a run file: strict, indented UTF-8 JSON that appears whole or not at all."""

import itertools
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic_core import PydanticSerializationError, to_json, to_jsonable_python

from deepeval_ext.results.run import CASE_LISTS, SavedRun


def encode(value: Any, indent: int | None = None) -> bytes:
    """Strict JSON. Half an emoji has no UTF-8 form, so it alone is written as an escape."""
    try:
        return to_json(value, indent=indent, inf_nan_mode="strings")  # far faster than `json` when it indents
    except PydanticSerializationError:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, indent=indent, default=to_jsonable_python)
        return text.encode("utf-8", "backslashreplace")


def write_run(run: SavedRun, path: Path) -> None:
    """Write `run` at `path`, replacing any file there."""
    with _draft(run, path.parent) as draft:
        os.replace(draft, path)


def write_new_run(run: SavedRun, path: Path) -> Path:
    """Write `run` at `path` or, if that is taken, under the same name with a number."""
    stem, numbers = path.stem, itertools.count(2)
    with _draft(run, path.parent) as draft:
        while True:
            try:
                path.touch(exist_ok=False)
            except FileExistsError:
                path = path.with_stem(f"{stem}_{next(numbers)}")
            else:
                os.replace(draft, path)
                return path


@contextmanager
def _draft(run: SavedRun, folder: Path) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f".{uuid.uuid4().hex}.tmp"
    try:
        with draft.open("xb") as file:
            file.writelines(_pieces(run))
            file.flush()
            os.fsync(file.fileno())
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def _pieces(run: SavedRun) -> Iterator[bytes]:
    """The run's own keys, then its cases one at a time, so that the file is never in memory whole."""
    yield encode(run.as_written(without=set(CASE_LISTS)), indent=2).removesuffix(b"\n}")
    for name in CASE_LISTS:
        if name in run.model_fields_set:
            yield b",\n  %s: [" % encode(SavedRun.model_fields[name].alias)
            for position, case in enumerate(cases := getattr(run, name)):
                yield (b",\n    " if position else b"\n    ") + encode(case.as_written(), 2).replace(b"\n", b"\n    ")
            yield b"\n  ]" if cases else b"]"
    yield b"\n}\n"
