"""The key of a question to a judge, and of the case that it is about."""

import os
import re
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel

from deepeval_ext.cache.judges import digest
from deepeval_ext.metrics.objects import per_class
from deepeval_ext.patching import find

PLACEHOLDER = re.compile(r"\[DEEPEVAL:(?:IMAGE|PDF):(.*?)\]")
"""How DeepEval writes an attachment into a prompt."""
_CONTENT = ("input", "actual_output", "expected_output", "context", "retrieval_context", "role", "content")


def question_key(parts: Iterable[Any]) -> str | None:
    """Of prompts, schemas, attachments and options. None if one of them cannot be read."""
    try:
        return digest([_as_sent(part) for part in parts])
    except Exception:  # such as a model with a field that JSON Schema cannot describe
        return None


def likeness(test_case: Any) -> str | None:
    """Equal for cases that say the same, whatever their names, tags and metadata."""
    speakers = [test_case, *(getattr(test_case, "turns", None) or ())]
    return question_key(repr(getattr(speaker, name, None)) for speaker in speakers for name in _CONTENT)


def is_schema(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, BaseModel)


def _as_sent(part: Any) -> Any:
    if isinstance(part, str):
        pieces = PLACEHOLDER.split(part)
        return [_attachment(piece) if at % 2 else piece for at, piece in enumerate(pieces)]
    return _json_schema(part) if is_schema(part) else part


@per_class
def _json_schema(schema: Any) -> str:
    return repr(schema.model_json_schema())


def _attachment(name: str) -> Any:
    """An image's ID is new in each process, so it is known by its content."""
    if image := (find("_MLLM_IMAGE_REGISTRY", "test_case.llm_test_case") or {}).get(name):
        return image.mimeType, image.dataBase64 or _attachment(image.url)
    return (name, os.path.getsize(name), os.path.getmtime(name)) if os.path.isfile(name) else name
