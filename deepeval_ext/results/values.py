"""Any Python value as strict JSON data, with its secrets masked. No value makes this fail."""

import dataclasses
import hashlib
import json
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Set, Sized, ValuesView
from enum import Enum
from functools import partial
from itertools import islice, pairwise
from pathlib import PurePath
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

from pydantic import BaseModel, Secret, SecretBytes, SecretStr
from pydantic_core import to_jsonable_python

from deepeval_ext.results.credentials import MASK, Strictness, is_secret, looks_like_a_password, looks_random
from deepeval_ext.results.secrets import Secrets

CYCLE = "<circular>"
TOO_LARGE = "<too large>"
MAX_DEPTH = 50
MAX_VALUES = 2_000_000
MAX_ARRAY_VALUES = 256
MAX_PARAM_VALUES = 500
MAX_PARAM_CHARACTERS = 10_000

Describe = Callable[[Any], Any]
"""Gives the data that stands for an object, or None to leave that to the usual rules."""


def to_json(value: Any, secrets: Secrets) -> Any:
    """For `extra`: data becomes its natural JSON, and any other object the name of its type or model."""
    return _Converter(secrets, Strictness.ADDED).convert(value)


def case_to_json(value: Any, secrets: Secrets, strictness: Strictness = Strictness.DATA) -> Any:
    """For a case, whose metadata and span arguments keep DeepEval's shape: an object is its public attributes."""
    return _CaseConverter(secrets, strictness).convert(value)


def params_to_json(
    params: Mapping[str, Any],
    secrets: Secrets,
    strictness: Strictness = Strictness.ADDED,
    describe: Describe | None = None,
) -> dict[str, Any]:
    """For arguments, which repeat in every result: a large one is a preview, and is not read to its end."""
    known = secrets.values
    converted = {name: _param(name, value, secrets, strictness, describe) for name, value in params.items()}
    return converted if secrets.values is known else _Converter(secrets, strictness).convert(converted)


def _param(name: str, value: Any, secrets: Secrets, strictness: Strictness, describe: Describe | None) -> Any:
    converter = _Converter(secrets, strictness, MAX_PARAM_VALUES, describe, 2 * MAX_PARAM_CHARACTERS)
    data = converter.convert({name: value}).popitem()[1]
    if not isinstance(data, str | list | dict):
        return data
    text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
    if len(text) <= MAX_PARAM_CHARACTERS and not converter.ran_out:
        return data
    size = f" of length {len(value)}" if isinstance(value, Sized) else ""
    digest = hashlib.sha256(text.encode("utf-8", "backslashreplace")).hexdigest()[:12]
    return f"{text[:200]}… <preview of a {type(value).__name__}{size}, sha256 {digest}>"


class _Converter:
    def __init__(
        self,
        secrets: Secrets,
        strictness: Strictness,
        most_values: int = MAX_VALUES,
        describe: Describe | None = None,
        most_characters: float = math.inf,
    ) -> None:
        self._secrets = secrets
        self._strictness = strictness
        self._describe = describe
        self._path: set[int] = set()
        self._values_left = most_values
        self._characters_left = most_characters
        self.ran_out = False

    def convert(self, value: Any) -> Any:
        known, room = self._secrets.values, (self._values_left, self._characters_left)
        data = self._value(value)
        if self._secrets.values is known:
            return data
        # A secret met late may also stand, under an innocent key, in what was converted before it.
        self._values_left, self._characters_left = room
        return self._value(value)

    def _value(self, value: Any, secret: bool = False) -> Any:
        self._values_left -= 1
        kind = type(value)
        if kind is str:
            return self._hide(value) if secret and value else self._text(value)
        if value is None or kind is bool:
            return value
        if kind is int:
            return value if value.bit_length() < 4096 else TOO_LARGE
        if kind is float:
            return value if math.isfinite(value) else json.dumps(value)
        if id(value) in self._path:
            return CYCLE
        if len(self._path) >= MAX_DEPTH or (self._values_left < 0 and len(self._path) > 1):
            self.ran_out = True
            return TOO_LARGE
        self._path.add(id(value))
        try:
            return self._compound(value, secret)
        except Exception:
            return kind.__name__
        finally:
            self._path.remove(id(value))

    def _text(self, text: str) -> str:
        if len(text) > self._characters_left:
            half, self.ran_out = int(self._characters_left) // 2, True
            text = text[:half] + text[len(text) - half :]
        self._characters_left -= len(text)
        return self._secrets.mask(text, self._strictness)

    def _hide(self, secret: str) -> str:
        parts = secret, secret.removeprefix("Bearer "), secret.rpartition("=")[2]
        self._secrets.learn(part for part in parts if looks_random(part) or looks_like_a_password(part))
        return MASK

    def _first(self, items: Iterable[Any], size: int) -> list[Any]:
        """As many of the items as there is room for."""
        room = max(self._values_left, MAX_PARAM_VALUES)
        self.ran_out |= size > room
        return list(islice(items, room))

    def _compound(self, value: Any, secret: bool) -> Any:
        if isinstance(value, (dict, Mapping)):
            pairs = self._first(value.items(), len(value))
            data = {self._key(key): self._value(item, secret or self._is_secret(key, item)) for key, item in pairs}
            return data if len(pairs) == len(value) else data | {TOO_LARGE: None}
        if isinstance(value, tuple) and (len(value) == 2 or hasattr(value, "_fields")):
            # A named tuple's fields have names, and so does the second half of a pair such as an HTTP header.
            named = zip(getattr(value, "_fields", None) or (None, value[0]), value, strict=True)
            return [self._value(item, secret or self._is_secret(name, item)) for name, item in named]
        if isinstance(value, (list, tuple, deque, ValuesView, Set)):
            neighbours = pairwise([None, *self._first(value, len(value))])
            items = [self._value(item, secret or self._is_secret_option(before, item)) for before, item in neighbours]
            if isinstance(value, Set):
                items.sort(key=lambda item: (0, item) if type(item) in (int, float) else (1, str(item)))
            return items if len(items) == len(value) else [*items, TOO_LARGE]
        if isinstance(value, Enum):
            return self._value(value.value, secret)
        if isinstance(value, SecretStr | SecretBytes | Secret):
            self._value(value.get_secret_value(), secret=True)
            return MASK
        if isinstance(value, str):
            return self._value(str.__str__(value), secret)
        if isinstance(value, int | float):
            return self._value(int(value) if isinstance(value, int) else float(value))
        if isinstance(shape := getattr(value, "shape", None), tuple):  # numpy, torch, pandas and their like
            if math.prod(shape) <= MAX_ARRAY_VALUES and hasattr(value, "tolist"):
                return self._value(value.tolist(), secret)
            return f"<{type(value).__name__} of shape {tuple(shape)}>"
        described = self._describe(value) if self._describe else None
        return self._value(self._unpack(value) if described is None else described, secret)

    def _unpack(self, value: Any) -> Any:
        if isinstance(value, PurePath):
            return str(value)
        if isinstance(value, type | FunctionType | BuiltinFunctionType | MethodType):
            return value.__name__
        if isinstance(value, partial):
            return {"function": value.func, "args": list(value.args), **value.keywords}
        if isinstance(value, bytes) and len(value) > MAX_PARAM_CHARACTERS:
            return f"<{len(value)} bytes>"
        self._learn_from(value)
        if _is_client(value):
            return model_name(value)
        if (fields := _fields(value)) is not None:
            return fields
        return type(value).__name__ if isinstance(value, Iterator) else to_jsonable_python(value)

    def _key(self, key: Any) -> str:
        if type(key) is str and len(key) < 12 and key.isidentifier() and key not in self._secrets.values:
            return key
        converted = self._value(key)
        return converted if isinstance(converted, str) else json.dumps(converted, ensure_ascii=False)

    def _is_secret(self, key: Any, value: Any) -> bool:
        return isinstance(key, str) and is_secret(key, value, self._strictness)

    def _is_secret_option(self, option: Any, value: Any) -> bool:
        """As in the command `["grade", "--api-key", value]`."""
        is_option = self._strictness is Strictness.PARAMS and type(option) is str and option.startswith("--")
        return is_option and self._is_secret(option, value)

    def _learn_from(self, holder: Any, depth: int = 2) -> None:
        """An object is not written, but an error may quote its key."""
        for name, value in list(getattr(holder, "__dict__", {}).items()):
            if isinstance(value, SecretStr):
                value = value.get_secret_value()
            elif not (isinstance(value, str) and self._is_secret(name, value)):
                if depth > 1 and name in ("model", "client", "llm"):
                    self._learn_from(value, depth - 1)
                continue
            self._hide(value)


class _CaseConverter(_Converter):
    def _unpack(self, value: Any) -> Any:
        if (fields := _fields(value, by_alias=True, exclude_none=True)) is not None:
            return fields
        if hasattr(value, "__dict__"):
            return {name: item for name, item in vars(value).items() if not name.startswith("_")}
        slots = [name for cls in type(value).__mro__ for name in vars(cls).get("__slots__", ())]
        if any(self._is_secret(name, "") for name in slots):  # its `str` might show the secret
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


def model_name(client: Any) -> str:
    if hasattr(client, "get_model_name"):
        return str(client.get_model_name())
    names = [] if hasattr(client, "a_measure") else [getattr(client, key, None) for key in ("model_name", "model")]
    return next((name for name in names if isinstance(name, str)), type(client).__name__)
