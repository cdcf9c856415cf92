"""Which requests are a model's, and what tells one from another."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit


class Api(NamedTuple):
    path: str
    """A pattern for the end of the path. Where the path names the model, that is its group."""
    prompt_fields: tuple[str, ...]
    """The body has at least one of these."""
    usage_format: tuple[str, str] | None = None
    """How genai-prices reads the tokens from a reply: a provider and one of its flavours."""
    vendor: str | None = None
    """Who serves it, at whatever address. None for an API that many servers speak."""


_CHAT, _ANTHROPIC = ("openai", "chat"), ("anthropic", "default")
APIS = (
    Api(
        r"/models/([^/:]+):(?:generateContent|streamGenerateContent)",
        ("systemInstruction", "contents"),
        ("google", "default"),
        "google",
    ),
    Api(r"/anthropic/models/([^/:]+):(?:rawPredict|streamRawPredict)", ("system", "messages"), _ANTHROPIC, "google"),
    Api(r"/openai/deployments/([^/]+)/chat/completions", ("messages",), _CHAT, "azure"),
    Api(r"/completions", ("messages", "prompt"), _CHAT),
    Api(r"/responses", ("instructions", "input"), ("openai", "responses")),
    Api(r"/v1/messages", ("system", "messages"), _ANTHROPIC),
    Api(r"/model/(.+)/converse(?:-stream)?", ("system", "messages"), ("aws", "default"), "aws"),
    Api(r"/model/(.+)/invoke(?:-with-response-stream)?", ("system", "messages", "prompt"), _ANTHROPIC, "aws"),
    Api(r"/api/(?:chat|generate)", ("system", "messages", "prompt"), vendor="ollama"),
)

_CREDENTIALS = frozenset({"authorization", "api-key", "x-api-key", "x-goog-api-key", "key"})
"""As headers, or in the query."""
_DELIVERY = re.compile(
    r"accept-encoding|connection|content-length|host|user-agent|cookie|proxy-authorization|idempotency-key"
    r"|x-stainless-.*|x-goog-api-client|x-server-timeout|amz-sdk-.*|x-amz-(date|security-token|content-sha256)"
    r"|x-(client-)?request-id|trace(parent|state)|baggage|sentry-trace|b3|x-b3-.*|x-datadog-.*|x-amzn-trace-id"
)
"""Any other header is in a request's key, so one that is missing here costs a call and never a verdict."""


@dataclass
class ModelRequest:
    api: Api
    url: str
    headers: dict[str, str]
    """With names in lower case."""
    body: bytes
    fields: dict[str, Any]
    model: str

    @cached_property
    def key(self) -> str:
        """Equal for requests that differ only in their credentials and in how they are delivered."""
        address, _, query = self.url.partition("?")
        settings = sorted((*parse_qsl(query), *self.headers.items()))
        kept = [pair for pair in settings if pair[0] not in _CREDENTIALS and not _DELIVERY.fullmatch(pair[0])]
        # ChatVertexAI writes a schema's fields in another order in each process, and states their real one apart.
        body = json.dumps(self.fields, sort_keys=True).encode() if b'"propertyOrdering"' in self.body else self.body
        return sha256(json.dumps([address, kept]).encode() + body).hexdigest()

    @cached_property
    def quota(self) -> int:
        """Equal for requests to one model at one place, on one account."""
        address, _, query = self.url.partition("?")
        settings = (*parse_qsl(query), *self.headers.items())
        # After its first comma, an AWS credential has the signature of this one request.
        account = [value.partition(",")[0] for name, value in settings if name in _CREDENTIALS]
        return hash((address, self.model, *account))


def model_request(url: str, headers: Mapping[Any, Any], body: object) -> ModelRequest | None:
    """The POST as a request to a model, or None if it is anything else."""
    path = unquote(urlsplit(url).path)
    api, match = next(((api, match) for api in APIS if (match := re.search(f"{api.path}$", path))), (None, None))
    if not (api and match and isinstance(body, bytes | str)):
        return None
    try:
        data = body.encode() if isinstance(body, str) else body
        fields = json.loads(data)
    except ValueError:
        return None
    if not isinstance(fields, dict) or not fields.keys() & api.prompt_fields:
        return None
    model = fields.get("model") or next(iter(match.groups()), None)
    return ModelRequest(api, url, lower_case(headers), data, fields, model) if isinstance(model, str) else None


def lower_case(headers: Mapping[Any, Any]) -> dict[str, str]:
    return {_text(name).lower(): _text(value) for name, value in headers.items()}


def _text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)
