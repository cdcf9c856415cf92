"""Any Python value as strict JSON data, with its secrets masked. No value makes this fail."""

import dataclasses
import hashlib
import json
import math
from collections import deque
from collections.abc import Iterator, Mapping, Set, ValuesView
from enum import Enum
from pathlib import PurePath
from typing import Any

from pydantic import BaseModel, Secret, SecretBytes, SecretStr
from pydantic_core import to_jsonable_python

from deepeval_ext.results.secrets import MASK, Secrets, is_secret_name, looks_generated

CYCLE = "<circular>"
TOO_LARGE = "<too large>"
MAX_DEPTH = 50
MAX_VALUES = 2_000_000
MAX_PARAM_BYTES = 10_000
# A `github_token` is a credential; a tokenizer's `eos_token` or a list's `next_page_token` is not.
_OTHER_TOKENS = ("eos", "bos", "pad", "unk", "sep", "cls", "mask", "stop", "start", "end", "next", "page", "first")


def to_json(value: Any, secrets: Secrets) -> Any:
    """For `extra`: data becomes its natural JSON, and any other object the name of its type or model."""
    return _Converter(secrets).convert(value)


def case_to_json(value: Any, secrets: Secrets) -> Any:
    """For a case, whose metadata and span arguments keep DeepEval's shape: an object is its public attributes."""
    return _CaseConverter(secrets).convert(value)


def params_to_json(params: Mapping[str, Any], secrets: Secrets) -> dict[str, Any]:
    """For constructor arguments, which repeat in every result, so that a long one is cut to a preview."""
    converted: dict[str, Any] = _Converter(secrets, tokens_are_secret=True).convert(params)
    return {name: _preview(value) for name, value in converted.items()}


def _preview(value: Any) -> Any:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    data = text.encode("utf-8", "backslashreplace")
    if len(data) <= MAX_PARAM_BYTES:
        return value
    return f"{text[:200]}… <preview of {len(data)} bytes, sha256 {hashlib.sha256(data).hexdigest()[:12]}>"


class _Converter:
    def __init__(self, secrets: Secrets, tokens_are_secret: bool = False) -> None:
        self._secrets = secrets
        self._tokens_are_secret = tokens_are_secret
        self._path: set[int] = set()
        self._budget = MAX_VALUES

    def convert(self, value: Any) -> Any:
        known = len(self._secrets.values)
        data = self._value(value)
        # A secret met late may also stand, under an innocent key, in what was converted before it.
        return data if len(self._secrets.values) == known else self._value(data)

    def _value(self, value: Any, secret: bool = False) -> Any:
        self._budget -= 1
        kind = type(value)
        if kind is str:
            if not (secret and value):
                return self._secrets.mask(value)
            self._secrets.learn(filter(looks_generated, [value.removeprefix("Bearer ")]))
            return MASK
        if value is None or kind is bool:
            return value
        if kind is int:
            return value if value.bit_length() < 4096 else TOO_LARGE
        if kind is float:
            return value if math.isfinite(value) else json.dumps(value)
        if id(value) in self._path:
            return CYCLE
        if len(self._path) >= MAX_DEPTH or (self._budget < 0 and len(self._path) > 1):
            return TOO_LARGE
        self._path.add(id(value))
        try:
            return self._compound(value, secret)
        except Exception:
            return kind.__name__
        finally:
            self._path.remove(id(value))

    def _compound(self, value: Any, secret: bool) -> Any:
        if isinstance(value, (dict, Mapping)):
            pairs = list(value.items())
            return {self._key(key): self._value(item, secret or self._is_secret(key, item)) for key, item in pairs}
        if isinstance(value, BaseModel):
            return self._value(self._unpack(value), secret)
        if isinstance(value, (list, tuple, deque, ValuesView)):
            items = list(value)
            # A named tuple's fields have names, and so does the second half of a pair such as an HTTP header.
            names = getattr(value, "_fields", None) or ([None, items[0]] if len(items) == 2 else [None] * len(items))
            return [self._value(item, secret or self._is_secret(n, item)) for n, item in zip(names, items, strict=True)]
        if isinstance(value, Set):
            items = [self._value(item, secret) for item in list(value)]
            return sorted(items, key=lambda item: (0, item) if type(item) in (int, float) else (1, str(item)))
        if isinstance(value, Enum):
            return self._value(value.value, secret)
        if isinstance(value, SecretStr | SecretBytes | Secret):
            self._value(value.get_secret_value(), secret=True)
            return MASK
        if isinstance(value, str):
            return self._value(str.__str__(value), secret)
        if isinstance(value, int | float):
            return self._value(int(value) if isinstance(value, int) else float(value))
        if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
            return self._value(value.tolist(), secret)
        return self._value(self._unpack(value), secret)

    def _unpack(self, value: Any) -> Any:
        if isinstance(value, PurePath):
            return str(value)
        if isinstance(value, type):
            return value.__name__
        self._learn_from(value)
        if _is_client(value):
            return _model_name(value)
        if (fields := _fields(value)) is not None:
            return fields
        return type(value).__name__ if isinstance(value, Iterator) else to_jsonable_python(value)

    def _key(self, key: Any) -> str:
        if type(key) is str and key.isidentifier() and key not in self._secrets.values:
            return key
        converted = self._value(key)
        return converted if isinstance(converted, str) else json.dumps(converted, ensure_ascii=False)

    def _is_secret(self, key: Any, value: Any) -> bool:
        if not isinstance(key, str):
            return False
        if is_secret_name(key):
            return True
        is_token = is_secret_name(key, True) and not key.startswith(_OTHER_TOKENS)
        return is_token and (self._tokens_are_secret or (isinstance(value, str) and looks_generated(value)))

    def _learn_from(self, holder: Any, depth: int = 2) -> None:
        """An object is not written, but an error may quote its key."""
        for name, value in list(getattr(holder, "__dict__", {}).items()):
            if isinstance(value, SecretStr) or (isinstance(value, str) and self._is_secret(name, value)):
                self._value(value, secret=True)
            elif depth > 1 and name in ("model", "client", "llm"):
                self._learn_from(value, depth - 1)


class _CaseConverter(_Converter):
    def _unpack(self, value: Any) -> Any:
        if (fields := _fields(value, by_alias=True, exclude_none=True)) is not None:
            return fields
        if hasattr(value, "__dict__"):
            return {name: item for name, item in vars(value).items() if not name.startswith("_")}
        slots = [name for cls in type(value).__mro__ for name in vars(cls).get("__slots__", ())]
        if any(map(is_secret_name, slots)):  # its `str` might show the secret
            return {name: getattr(value, name, None) for name in slots if not name.startswith("_")}
        return str(value)


def _fields(value: Any, **options: Any) -> Any:
    if isinstance(value, BaseModel):
        try:
            return value.model_dump(warnings=False, **options)
        except Exception:  # one odd field must not cost the others
            names = type(value).model_fields
            return {
                (field.serialization_alias if options else None) or name: getattr(value, name)
                for name, field in names.items()
                if not field.exclude and getattr(value, name, None) is not None
            }
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    return None


def _is_client(value: Any) -> bool:
    methods = ("get_model_name", "invoke", "generate", "complete", "embed_query", "a_measure")
    holds_client = isinstance(value, BaseModel) and "client" in type(value).model_fields and _is_object(value, "client")
    return holds_client or any(callable(getattr(type(value), method, None)) for method in methods)


def _is_object(value: Any, name: str) -> bool:
    return not isinstance(getattr(value, name, ""), str | int | dict | BaseModel)


def _model_name(client: Any) -> str:
    if hasattr(client, "get_model_name"):
        return str(client.get_model_name())
    names = [] if hasattr(client, "a_measure") else [getattr(client, key, None) for key in ("model_name", "model")]
    return next((name for name in names if isinstance(name, str)), type(client).__name__)
