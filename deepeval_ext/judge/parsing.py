"""Finding the JSON in a judge's reply. What lies around it is ignored, and it is never completed."""

import json
import re
from typing import Any, TypeVar

from pydantic import BaseModel, RootModel, ValidationError

from deepeval_ext.judge.replies import ASK_AGAIN, BadReply

Reply = TypeVar("Reply", bound=BaseModel)

# Where thinking or JSON starts, or thinking ends. In a sentence, {name} and [1] are not JSON.
_OBJECT_MARKS = re.compile(r"</?think>|\{(?!\w+\})|\[(?=\s*\{)")
_ANY_MARKS = re.compile(r'</?think>|[{\["]')
_DECODER = json.JSONDecoder()


def parse(text: str, model: type[Reply]) -> Reply:
    """The reply as a `model`. Raises `BadReply` unless it holds one whole JSON value, which fits."""
    body = _json_in(text, _ANY_MARKS if issubclass(model, RootModel) else _OBJECT_MARKS)
    try:
        return _validate(body, model)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc'])) or 'reply'}: {fault['msg']}" for fault in error.errors()[:3])
        problem = f"the reply does not fit the schema {model.__name__} ({'; '.join(faults)})"
        raise BadReply(problem, ASK_AGAIN, may_recover=True) from error


def _json_in(text: str, marks: re.Pattern[str]) -> str:
    """The one value after the thinking. If it is broken or not alone, it comes with what follows, and is invalid."""
    starts: list[int] = []
    end: int | None = None
    position = after_thinking = 0
    while mark := marks.search(text, position):
        if mark[0] == "</think>":  # the opening tag is often in the model's own template, and not in the reply
            starts, position, after_thinking = [], mark.end(), mark.end()
        else:
            starts.append(mark.start())
            end = _end_of_json(text, mark.start())
            position = end or mark.end()
    if not starts:
        return text[after_thinking:].strip().strip("`").removeprefix("json")
    return text[starts[0] : end if len(starts) == 1 else None]


def _end_of_json(text: str, start: int) -> int | None:
    try:
        return _DECODER.raw_decode(text, start)[1]
    except (ValueError, RecursionError):
        return None


def _validate(body: str, model: type[Reply]) -> Reply:
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        refused = {fault["loc"][0] for fault in error.errors() if fault["loc"]}
        if not refused or not isinstance(fields := json.loads(body), dict):
            raise
    unquoted = {name: _unquoted(name, value) if name in refused else value for name, value in fields.items()}
    return model.model_validate_json(json.dumps(unquoted))


def _unquoted(name: str, value: Any) -> Any:
    """Claude may write a tool's list or object as a string of JSON, with or without the field's name around it."""
    try:
        inner = json.loads(value)
    except (TypeError, ValueError):
        return value
    if isinstance(inner, dict) and list(inner) == [name]:
        inner = inner[name]
    return inner if isinstance(inner, list | dict) else value
