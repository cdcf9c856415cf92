"""A loopback server that speaks Gemini's, OpenAI's and Anthropic's wire formats, and real clients pointed at it.

Only the far end of the wire is stood in for: no provider is ever called.
"""

import json
import re
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import gemini_rules

PROVIDERS = ["google_ai", "vertex_ai", "legacy_vertex_ai", "openai", "anthropic"]
API_KEY = "stand-in-key-0123"
INPUT_TOKENS, OUTPUT_TOKENS = 100, 10


@dataclass
class Request:
    path: str
    body: dict
    prompt: str
    attachments: list
    constraint: dict | None
    """The schema that the provider was asked to enforce."""

    @property
    def schema(self):
        """The schema that the judge gets to see, by whichever route."""
        shown = re.search(r"JSON Schema:\n(.*)", self.prompt)
        return self.constraint or (shown and json.loads(shown[1]))

    @property
    def fields(self):
        return set((self.schema or {}).get("properties", ()))


@dataclass
class Reply:
    value: object = ""
    end: str = "done"
    """Or "cut off", "filtered", "prompt blocked" or "overloaded"."""
    thinking_tokens: int = 0

    @property
    def text(self):
        return self.value if isinstance(self.value, str) else json.dumps(self.value, ensure_ascii=False)


class Rejected(Exception):
    pass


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


class Gemini:
    @staticmethod
    def read(body):
        parts = [part for content in body["contents"] for part in content["parts"]]
        config = body.get("generationConfig", {})
        schema = config.get("responseJsonSchema")
        faults = [*gemini_rules.json_schema_faults(schema), *gemini_rules.openapi_faults(config.get("responseSchema"))]
        if faults:
            raise Rejected("; ".join(faults))
        return parts, gemini_rules.from_openapi(config["responseSchema"]) if "responseSchema" in config else schema

    @staticmethod
    def write(request, reply):
        usage = {
            "promptTokenCount": INPUT_TOKENS,
            "candidatesTokenCount": OUTPUT_TOKENS,
            "thoughtsTokenCount": reply.thinking_tokens,
            "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS + reply.thinking_tokens,
        }
        if reply.end == "prompt blocked":
            return {"promptFeedback": {"blockReason": "SAFETY"}, "usageMetadata": usage}
        finish = {"done": "STOP", "cut off": "MAX_TOKENS", "filtered": "SAFETY"}[reply.end]
        return {
            "candidates": [{"content": {"role": "model", "parts": [{"text": reply.text}]}, "finishReason": finish}],
            "usageMetadata": usage,
            "modelVersion": re.search(r"models/([^:]+)", request.path)[1],
        }


def _parts(body):
    contents = [message["content"] for message in body["messages"]]
    return [part for content in contents for part in ([{"text": content}] if isinstance(content, str) else content)]


class OpenAI:
    @staticmethod
    def read(body):
        wanted = body.get("response_format", {}).get("json_schema") or body.get("tools", [{}])[0].get("function", {})
        schema = wanted.get("schema") or wanted.get("parameters")
        if wanted and not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", wanted["name"]):
            raise Rejected("the schema's name has characters that are not allowed")
        for node in gemini_rules.nodes(schema) if wanted.get("strict") else ():
            if node.get("type") == "object" and (
                node.get("additionalProperties") is not False or set(node["required"]) != set(node["properties"])
            ):
                raise Rejected("in strict mode an object is closed, and all its fields are required")
        return _parts(body), schema

    @staticmethod
    def write(request, reply):
        message = {"role": "assistant", "content": reply.text}
        if tools := request.body.get("tools"):
            function = {"name": tools[0]["function"]["name"], "arguments": reply.text}
            message |= {"content": None, "tool_calls": [{"id": "call", "type": "function", "function": function}]}
        finish = {"done": "stop", "cut off": "length"}.get(reply.end, "content_filter")
        return {
            "id": "reply",
            "object": "chat.completion",
            "created": 0,
            "model": request.body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {
                "prompt_tokens": INPUT_TOKENS,
                "completion_tokens": OUTPUT_TOKENS,
                "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            },
        }


class Anthropic:
    @staticmethod
    def read(body):
        output = body.get("output_config", {}).get("format", {})
        return _parts(body), output.get("schema") or body.get("tools", [{}])[0].get("input_schema")

    @staticmethod
    def write(request, reply):
        block = {"type": "text", "text": reply.text}
        if "tools" in request.body and isinstance(reply.value, dict):
            block = {"type": "tool_use", "id": "call", "name": request.body["tools"][0]["name"], "input": reply.value}
        return {
            "id": "reply",
            "type": "message",
            "role": "assistant",
            "model": request.body["model"],
            "content": [block],
            "stop_reason": {"done": "end_turn", "cut off": "max_tokens"}.get(reply.end, "refusal"),
            "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
        }


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # connections are kept, as the providers keep them
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            status, payload = self.server.respond(self.path, body)
        except Exception as error:
            status, payload = 400, {"error": {"code": 400, "status": "INVALID_ARGUMENT", "message": repr(error)}}
        data = json.dumps(payload).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class StandIn(ThreadingHTTPServer):
    """Replies with `answer(request)`, a value or a `Reply`, and keeps the `requests`."""

    request_queue_size = 128

    def __init__(self, answer=plausible):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def reply_with(self, *replies):
        """These in turn, and the last from then on."""
        waiting = list(replies)
        self.answer = lambda _: waiting.pop(0) if len(waiting) > 1 else waiting[0]

    def respond(self, path, body):
        wire = Gemini if "generateContent" in path else OpenAI if "completions" in path else Anthropic
        parts, schema = wire.read(body)
        prompt = "".join(part.get("text", "") for part in parts)
        request = Request(path, body, prompt, [part for part in parts if "text" not in part], schema)
        self.requests.append(request)
        reply = self.answer(request)
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        if reply.end == "overloaded":
            return 503, {"error": {"code": 503, "status": "UNAVAILABLE", "message": "overloaded"}}
        return 200, wire.write(request, reply)


def chat_model(provider, url, **settings):
    """The provider's real LangChain client, with an endpoint and credentials that lead only to `url`."""
    if provider == "openai":
        from langchain_openai import ChatOpenAI

        return ChatOpenAI(**{"model": "gpt-4o-mini", "base_url": f"{url}/v1", "api_key": API_KEY} | settings)
    if provider == "anthropic":
        from langchain_anthropic import ChatAnthropic

        return ChatAnthropic(**{"model": "claude-sonnet-4-5", "base_url": url, "api_key": API_KEY} | settings)

    from google.auth.credentials import AnonymousCredentials
    from langchain_google_genai import ChatGoogleGenerativeAI

    settings = {"model": "gemini-2.5-flash", "base_url": url} | settings
    if provider == "google_ai":
        return ChatGoogleGenerativeAI(api_key=API_KEY, vertexai=False, **settings)
    credentials = AnonymousCredentials()
    credentials.token = API_KEY
    settings |= {"project": "stand-in", "location": "asia-northeast1", "credentials": credentials}
    if provider == "vertex_ai":
        return ChatGoogleGenerativeAI(vertexai=True, **settings)

    from langchain_google_vertexai import ChatVertexAI

    return ChatVertexAI(api_transport="rest", **settings)
