"""Reading a run file: the layer's own, or one from any release of stock DeepEval."""

import gc
import json
import os
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from deepeval_ext.errors import UsageError
from deepeval_ext.results.run import SCHEMA_VERSION, SavedRun

MAX_BYTES = 4 * 10**9
MAX_DEPTH = 200
STAMPED_NAME = re.compile(r"(?:test_run_)?(\d{8}_\d{6})(?:_\d+)?(?:\.json)?")


class RunFileError(UsageError):
    """A file cannot be read as a run. The message is one line that names the file and the cause."""


class NotARunError(RunFileError):
    """A sound JSON file that holds something else."""


def load_run(path: str | os.PathLike[str]) -> SavedRun:
    """Read a run file. Raises `RunFileError`, a `ValueError`, if it is missing, damaged or not a run."""
    path = Path(path)
    document = _unwrap(_parse(path), path)
    if "run" not in document:
        # Stock deletes its temp file when a run ends, so one that is still there is of a run that did not.
        status = "interrupted" if path.name.endswith("temp_test_run_data.json") else "complete"
        document["run"] = {"status": status, **({"finishedAt": time} if (time := time_in_name(path)) else {})}
    try:
        return SavedRun.model_validate(document)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
        raise RunFileError(f"{path} is not a valid run file: {place.lstrip('.')}: {first['msg']}") from None


def time_in_name(path: Path) -> datetime | None:
    """The local time in a run file's name, which outlives copying."""
    if stamp := STAMPED_NAME.fullmatch(path.name):
        with suppress(ValueError):
            return datetime.strptime(stamp[1], "%Y%m%d_%H%M%S").astimezone()
    return None


def time_saved(path: Path) -> datetime:
    """For ordering files, never for showing: a checkout or a download resets the date that this falls back on."""
    return time_in_name(path) or datetime.fromtimestamp(path.stat().st_mtime).astimezone()


def _parse(path: Path) -> Any:
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise RunFileError(f"{path} has {size:,} bytes, and the limit is {MAX_BYTES:,}")
        content = path.read_bytes()
    except OSError as error:
        raise RunFileError(f"{path} cannot be read: {error.strerror}") from None
    try:
        return from_json(content, allow_inf_nan=False, cache_strings="keys")
    except ValueError as error:  # it is faster, and refuses what is too deep, but takes only strict JSON in UTF-8
        if str(error).startswith("EOF"):
            raise RunFileError(f"{path} is cut short: {error}" if content.strip() else f"{path} is empty") from None
    try:
        # NaN and Infinity become strings, as in the layer's own files, so that whatever is read can be written.
        if not _too_deep(document := json.loads(content, parse_constant=str)):
            return document
    except RecursionError:
        pass
    except UnicodeDecodeError as error:
        raise RunFileError(f"{path} is not UTF-8 or UTF-16 text (byte {error.start:,})") from None
    except ValueError as error:
        raise RunFileError(f"{path} is not valid JSON: {error}") from None
    raise RunFileError(f"{path} is nested more than {MAX_DEPTH} levels deep, which is the limit")


def _too_deep(document: Any) -> bool:
    level = [document]
    for _ in range(MAX_DEPTH + 1):
        level = gc.get_referents(*level)  # the items of every list and dict, without a Python loop over them
    return bool(level)


def _unwrap(document: Any, path: Path) -> dict[str, Any]:
    if isinstance(document, dict):
        document = document.get("testRunData", document)
    if not isinstance(document, dict):
        raise NotARunError(f"{path} holds no run: it is not a JSON object")
    version = document.get("schemaVersion")
    if isinstance(version, int | float) and version > SCHEMA_VERSION:
        raise RunFileError(
            f"{path} has schemaVersion {version}, and this release reads up to {SCHEMA_VERSION}: upgrade deepeval-ext"
        )
    if "testCases" in document or "conversationalTestCases" in document:
        return document
    if "testRunLink" in document:
        raise NotARunError(f"{path} holds only a link to a run on Confident AI, not the run's results")
    raise NotARunError(f'{path} holds no run: it has no "testCases"')
