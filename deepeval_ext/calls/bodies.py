"""Reading the text of a request, and of a reply, whole or streamed, in any of the providers' formats."""

import base64
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from deepeval_ext.calls.apis import ModelRequest

_TEXT_FIELDS = frozenset({"text", "content", "delta", "generation", "response", "refusal", "arguments", "partial_json"})
_TOOL_ARGUMENTS = frozenset({"input", "args", "arguments"})
_NOT_THE_ANSWER = frozenset({"logprobs", "reasoningContent", "tools", "summary"})
_OF_THE_WIRE = ("content-encoding", "content-length", "transfer-encoding")


@dataclass
class Reply:
    status: int
    headers: dict[str, str]
    """With names in lower case."""
    body: bytes
    """Uncompressed."""

    def with_body(self, body: bytes) -> "Reply":
        return Reply(self.status, {name: v for name, v in self.headers.items() if name not in _OF_THE_WIRE}, body)

    @cached_property
    def events(self) -> list[dict[str, Any]]:
        """The one JSON object of a whole reply, or each of a stream's."""
        with suppress(ValueError):
            whole = json.loads(self.body)
            return [event for event in (whole if isinstance(whole, list) else [whole]) if isinstance(event, dict)]
        events = []
        for piece in _aws_payloads(self.body) if self.body.startswith(b"\0") else self.body.splitlines():
            with suppress(ValueError):
                event = json.loads(piece.removeprefix(b"data:"))
                if isinstance(event, dict):
                    events.append(json.loads(base64.b64decode(event["bytes"])) if "bytes" in event else event)
        # A stream of OpenAI's Responses API ends with all of the reply once more.
        last = events[-1].get("response") if events else None
        return [last] if isinstance(last, dict) else events

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The reply's top-level fields. A stream spreads them over its events, and the last word counts."""
        fields: dict[str, Any] = {}
        for event in self.events:
            news = event["message"] if event.get("type") == "message_start" else event
            for name, value in news.items():
                if name == "usage" and isinstance(value, dict):
                    value = fields.get(name, {}) | {kind: count for kind, count in value.items() if count is not None}
                if value is not None:
                    fields[name] = value
        return fields

    @property
    def text(self) -> str:
        """What the model wrote, as text or as a tool's arguments, without its thinking."""
        return "".join(_texts(self.events))


def prompt_of(request: ModelRequest) -> str:
    """The text of its messages, without their attachments."""
    parts = [request.fields.get(name) for name in request.api.prompt_fields]
    return "\n\n".join(text for part in parts for text in ([part] if isinstance(part, str) else _texts(part)))


def strings_in(value: Any) -> Iterator[str]:
    """Each string in JSON data, and each inside a string of JSON, where escapes could hide a password."""
    if isinstance(value, str):
        yield value
        if "\\" in value:
            with suppress(ValueError):
                yield from strings_in(json.loads(value))
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict) and not value.get("thought"):
        for name, item in value.items():
            if name in _TOOL_ARGUMENTS and isinstance(item, dict):
                yield json.dumps(item, ensure_ascii=False) if item else ""
            elif isinstance(item, str):
                yield from [item] if item and (name in _TEXT_FIELDS or name == "input") else []
            elif name not in _NOT_THE_ANSWER:
                yield from _texts(item)


def _aws_payloads(stream: bytes) -> Iterator[bytes]:
    """A message of AWS's event stream is its length, its headers' length, a checksum, headers, payload and checksum."""
    start = 0
    while length := int.from_bytes(stream[start : start + 4], "big"):
        headers_length = int.from_bytes(stream[start + 4 : start + 8], "big")
        yield stream[start + 12 + headers_length : start + length - 4]
        start += length
