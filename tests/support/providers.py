"""A loopback server that stands in for the providers, and their real clients pointed at it.

Only the far end of the wire is stood in for: no provider is ever called.
"""

import json
import re
import sys
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version

import pytest
import wire_formats
from packaging.version import Version
from wire_formats import INPUT_TOKENS, OUTPUT_TOKENS

API_KEY = "stand-in-key-0123"
BEDROCK_CLAUDE = "global.anthropic.claude-sonnet-4-5-20250929-v1:0"
BEDROCK_LLAMA = "meta.llama3-3-70b-instruct-v1:0"


@dataclass
class Request:
    path: str
    body: dict
    prompt: str
    attachments: list
    constraint: dict | None
    """The schema that the provider was asked to enforce."""

    @property
    def stated(self):
        """The schema that the prompt spells out."""
        shown = re.search(r"JSON Schema:\n", self.prompt)
        return shown and json.JSONDecoder().raw_decode(self.prompt, shown.end())[0]

    @property
    def schema(self):
        """The schema that the judge is held to, by whichever route."""
        return self.constraint or self.stated

    @property
    def fields(self):
        return set((self.schema or {}).get("properties", ()))


@dataclass
class Reply:
    value: object = ""
    end: str = "done"
    """Or "cut off", "filtered", "prompt blocked", "overloaded", "dropped" (a stream), or a provider's own word."""
    thinking_tokens: int = 0
    cached_tokens: int = 0

    @property
    def text(self):
        return self.value if isinstance(self.value, str) else json.dumps(self.value, ensure_ascii=False)


def plausible(request, **values):
    """A reply that fits the request's schema, with `values` for the fields so named. Lists hold two items."""

    def make(node, name):
        if name in values:
            return values[name]
        if "$ref" in node:
            return make(request.schema["$defs"][node["$ref"].rpartition("/")[2]], name)
        if "anyOf" in node:
            return make(node["anyOf"][0], name)
        if options := node.get("enum", [node["const"]] if "const" in node else None):
            return "yes" if "yes" in options else options[0]
        if node["type"] == "array":
            return [make(node["items"], f"{name}[]")] * 2
        if node["type"] == "object":
            fields = node.get("properties") or {"topic": node["additionalProperties"]}
            return {field: make(inner, field) for field, inner in fields.items()}
        return {"string": "yes", "boolean": True}.get(node["type"], 1)

    return make(request.schema, "") if request.schema else "yes"


def too_many(seconds=None, quota="GenerateRequestsPerMinutePerProjectPerModel", in_header=False, code=429):
    """A 429 to raise in `answer`. It gives the wait as Gemini does, or in `Retry-After` as the others do."""
    details = [{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]}]
    if seconds and not in_header:
        details.append({"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{seconds}s"})
    error = {"code": code, "status": "RESOURCE_EXHAUSTED", "message": "Quota exceeded.", "details": details}
    return wire_formats.Refused(429, {"error": error}, {"Retry-After": seconds} if seconds and in_header else {})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # connections are kept, as the providers keep them
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.server.connections += 1

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {}
        try:
            status, payload = 200, self.server.respond(self.path, body)
        except wire_formats.Refused as refused:
            status, payload, *more = refused.args
            headers = dict(*more)
        except Exception as error:
            status, payload = 400, {"error": {"code": 400, "status": "INVALID_ARGUMENT", "message": repr(error)}}
        is_stream = isinstance(payload, str | bytes)
        data = payload if isinstance(payload, bytes) else (payload if is_stream else json.dumps(payload)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream" if is_stream else "application/json")
        self.send_header("Content-Length", str(len(data)))
        for name, value in headers.items():
            self.send_header(name, value)
        if self.path.endswith("/invoke"):
            self.send_header("X-Amzn-Bedrock-Input-Token-Count", INPUT_TOKENS)
            self.send_header("X-Amzn-Bedrock-Output-Token-Count", OUTPUT_TOKENS)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class StandIn(ThreadingHTTPServer):
    """Replies with `answer(request)`, a value or a `Reply`, and keeps the `requests`."""

    request_queue_size = 1024

    def __init__(self, answer=plausible):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.requests, self.connections = [], 0
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], ConnectionError):  # a client may hang up
            super().handle_error(request, client_address)

    def reply_with(self, *replies):
        """These in turn, and the last from then on."""
        waiting = list(replies)
        self.answer = lambda _: waiting.pop(0) if len(waiting) > 1 else waiting[0]

    def respond(self, path, body):
        wire = wire_formats.spoken_at(path)
        parts, schema = wire.read(body)
        prompt = "".join(part.get("text", "") for part in parts)
        request = Request(path, body, prompt, [part for part in parts if "text" not in part], schema)
        self.requests.append(request)
        reply = self.answer(request)
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        if reply.end == "overloaded":
            raise wire_formats.Refused(503, {"error": {"code": 503, "status": "UNAVAILABLE", "message": "overloaded"}})
        return wire.write(request, reply)


def chat_model(provider, url, **settings):
    """The provider's real LangChain client, with an endpoint and credentials that lead only to `url`."""
    return _CLIENTS[provider](url, **settings)


def _google_ai(url, **settings):
    from langchain_google_genai import ChatGoogleGenerativeAI

    defaults = {"model": "gemini-2.5-flash", "base_url": url, "api_key": API_KEY, "vertexai": False}
    return ChatGoogleGenerativeAI(**defaults | settings)


def _vertex_settings(url):
    from google.auth.credentials import AnonymousCredentials

    credentials = AnonymousCredentials()
    credentials.token = API_KEY
    place = {"base_url": url, "project": "stand-in", "location": "asia-northeast1"}
    return {"model": "gemini-2.5-flash", "credentials": credentials, **place}


def _vertex_ai(url, **settings):
    from langchain_google_genai import ChatGoogleGenerativeAI

    return ChatGoogleGenerativeAI(vertexai=True, **_vertex_settings(url) | settings)


def _legacy_vertex_ai(url, **settings):
    from langchain_google_vertexai import ChatVertexAI

    return ChatVertexAI(api_transport="rest", **_vertex_settings(url) | settings)


def _openai(url, **settings):
    """Declared to be OpenAI, as a gateway would be. With `metadata=None` it is some compatible server."""
    from langchain_openai import ChatOpenAI

    defaults = {"model": "gpt-4o-mini", "base_url": f"{url}/v1", "metadata": {"ls_provider": "openai"}}
    return ChatOpenAI(api_key=API_KEY, **defaults | settings)


def _openai_responses(url, **settings):
    return _openai(url, use_responses_api=True, **settings)


def _azure(url, **settings):
    from langchain_openai import AzureChatOpenAI

    defaults = {"model": "gpt-4o-mini", "azure_deployment": "judge", "api_version": "2024-10-21"}
    return AzureChatOpenAI(azure_endpoint=url, api_key=API_KEY, **defaults | settings)


def _anthropic(url, **settings):
    from langchain_anthropic import ChatAnthropic

    defaults = {"model": "claude-sonnet-4-5", "max_tokens": 4096, "metadata": {"ls_provider": "anthropic"}}
    return ChatAnthropic(base_url=url, api_key=API_KEY, **defaults | settings)


def _ollama(url, **settings):
    from langchain_ollama import ChatOllama

    return ChatOllama(base_url=url, **{"model": "qwen3"} | settings)


def _bedrock_settings(url):
    # langchain-aws builds its control-plane client from the same settings.
    keys = {"aws_access_key_id": "stand-in", "aws_secret_access_key": API_KEY}
    return {"model": BEDROCK_CLAUDE, "endpoint_url": url, "region_name": "ap-northeast-1", **keys}


def _bedrock(url, **settings):
    from langchain_aws import ChatBedrockConverse

    return ChatBedrockConverse(**_bedrock_settings(url) | settings)


def _bedrock_invoke(url, **settings):
    from langchain_aws import ChatBedrock

    return ChatBedrock(**_bedrock_settings(url) | settings)


_CLIENTS = {
    "google_ai": _google_ai,
    "vertex_ai": _vertex_ai,
    "legacy_vertex_ai": _legacy_vertex_ai,
    "openai": _openai,
    "openai_responses": _openai_responses,
    "azure": _azure,
    "anthropic": _anthropic,
    "ollama": _ollama,
    "bedrock": _bedrock,
    "bedrock_invoke": _bedrock_invoke,
}
PROVIDERS = list(_CLIENTS)
EVERYDAY = ("google_ai", "openai")
"""Where a test holds for many providers, it runs on the others in CI alone."""


def matrix(*providers):
    """These providers, or all, as a test's parameters."""
    return [
        pytest.param(name, marks=() if name in EVERYDAY else pytest.mark.ci_only) for name in providers or PROVIDERS
    ]


def is_older(package, release):
    return Version(version(package)) < Version(release)


def from_release(package, release):
    """A mark for a test of something that the oldest supported client lacks."""
    return pytest.mark.skipif(is_older(package, release), reason=f"needs {package} {release}")
