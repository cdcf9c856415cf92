"""What a model class returned, as JSON and back. Nothing is pickled, so a cache file can run no code."""

import json
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any

from pydantic import BaseModel

from deepeval_ext.cache.questions import is_schema
from deepeval_ext.patching import find
from deepeval_ext.results.credentials import Strictness
from deepeval_ext.results.secrets import Secrets

Schema = type[BaseModel] | None


def has_cost(returned: Any) -> bool:
    """DeepEval's own model classes return `(reply, cost)`."""
    return type(returned) is tuple and len(returned) == 2 and isinstance(returned[1], int | float | None)


def cost_of(returned: Any) -> float | None:
    cost = getattr(returned[1], "value", returned[1]) if has_cost(returned) else None
    return None if cost is None else float(cost)


def dump(returned: Any, schema: Schema, is_priced: bool) -> dict[str, Any] | None:
    """None unless `load` would give the same reply back."""
    is_priced = is_priced and has_cost(returned)
    reply = returned[0] if is_priced else returned
    try:
        data = _dumped(reply, schema)
        again = load(data, schema)
    except (TypeError, ValueError, LookupError, AttributeError):
        return None
    is_same = list(again) == list(reply) if isinstance(reply, BaseModel) else again == reply
    return data | {"priced": is_priced} if is_same and reply not in (None, "") else None


def _dumped(reply: Any, schema: Schema) -> dict[str, Any]:
    if not isinstance(reply, BaseModel):
        return {"json": json.dumps(reply, ensure_ascii=False), "tuple": type(reply) is tuple}
    text = reply.model_dump_json(by_alias=True, exclude_unset=True, warnings=False)
    if type(reply) is schema:
        return {"schema": text}
    return {"class": [type(reply).__module__, type(reply).__qualname__], "fields": json.loads(text)}


def load(data: dict[str, Any], schema: Schema) -> Any:
    """The reply, with a cost of nothing if it came with one."""
    if "json" in data:
        reply = tuple(json.loads(data["json"])) if data["tuple"] else json.loads(data["json"])
    else:
        model: Any = schema if "schema" in data else getattr(sys.modules[data["class"][0]], data["class"][1])
        if not is_schema(model):
            raise TypeError(f"{model!r} is no pydantic model")
        reply = model.model_validate_json(data.get("schema") or json.dumps(data["fields"]))
    if not data.get("priced"):
        return reply
    cost_with_tokens = _cost_class()
    return reply, cost_with_tokens(0.0, 0, 0) if cost_with_tokens else 0.0


@cache
def _cost_class() -> Any:
    return find("EvaluationCost", "models")


def holds_a_secret(data: Any, secrets: Secrets) -> bool:
    return any(secrets.mask(text, Strictness.OURS) != text for text in _texts(data))


def _texts(data: Any) -> Iterator[str]:
    """Each string, and each one inside a string of JSON, where escapes could hide a password."""
    if isinstance(data, str):
        yield data
        if "\\" in data:
            try:
                yield from _texts(json.loads(data))
            except ValueError:
                return
    elif isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _texts(item)
