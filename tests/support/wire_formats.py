"""How each provider's API reads a request and writes a reply, for the server in providers.py.

`read` gives the parts of the prompt and the schema to enforce. `write` gives a JSON body, or a stream
as text or bytes.
"""

import base64
import json
import re
import struct
import zlib
from dataclasses import replace

import gemini_rules

INPUT_TOKENS, OUTPUT_TOKENS = 100, 10


class Refused(Exception):
    """An HTTP status, the body that goes with it, and perhaps headers."""


def _parts(messages):
    contents = [message["content"] for message in messages]
    return [part for content in contents for part in ([{"text": content}] if isinstance(content, str) else content)]


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _named_events(events):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def _aws_frame(kind, payload):
    """One message of AWS's binary event stream."""
    named = {":event-type": kind, ":message-type": "event"}
    headers = b"".join(
        struct.pack(f">B{len(k)}sBH", len(k), k.encode(), 7, len(v)) + v.encode() for k, v in named.items()
    )
    body = json.dumps(payload).encode()
    frame = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    frame += struct.pack(">I", zlib.crc32(frame)) + headers + body
    return frame + struct.pack(">I", zlib.crc32(frame))


def _aws_chunks(events):
    return b"".join(_aws_frame("chunk", {"bytes": base64.b64encode(json.dumps(e).encode()).decode()}) for e in events)


class Gemini:
    @staticmethod
    def read(body):
        parts = [part for content in body["contents"] for part in content["parts"]]
        config = body.get("generationConfig", {})
        schema = config.get("responseJsonSchema")
        faults = [*gemini_rules.json_schema_faults(schema), *gemini_rules.openapi_faults(config.get("responseSchema"))]
        if faults:
            raise ValueError("; ".join(faults))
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
        finish = {"done": "STOP", "cut off": "MAX_TOKENS", "filtered": "SAFETY"}.get(reply.end, reply.end)
        return {
            "candidates": [{"content": {"role": "model", "parts": [{"text": reply.text}]}, "finishReason": finish}],
            "usageMetadata": usage,
            "modelVersion": re.search(r"models/([^:]+)", request.path)[1],
        }


class GeminiStream(Gemini):
    @staticmethod
    def write(request, reply):
        chunks = [Gemini.write(request, replace(reply, value=half)) for half in _halves(reply.text)]
        for chunk in chunks if reply.end == "dropped" else chunks[:-1]:
            del chunk["candidates"][0]["finishReason"]
        return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) if "alt=sse" in request.path else chunks


def _openai_schema(wanted):
    schema = wanted.get("schema") or wanted.get("parameters")
    if schema and not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", wanted["name"]):
        raise ValueError("the schema's name has characters that are not allowed")
    for node in gemini_rules.nodes(schema) if wanted.get("strict") else ():
        if node.get("type") == "object" and (
            node.get("additionalProperties") is not False or set(node["required"]) != set(node["properties"])
        ):
            raise ValueError("in strict mode an object is closed, and all its fields are required")
    return schema


class OpenAI:
    """Chat Completions, which Azure and the compatible servers speak too."""

    @staticmethod
    def read(body):
        parts = _parts(body["messages"])
        if any(part["input_audio"]["format"] not in ("wav", "mp3") for part in parts if "input_audio" in part):
            raise ValueError("the formats of audio are wav and mp3")
        wanted = body.get("response_format", {}).get("json_schema") or body.get("tools", [{}])[0].get("function", {})
        return parts, _openai_schema(wanted)

    @staticmethod
    def write(request, reply):
        if reply.end == "prompt blocked":
            found = {"hate": {"filtered": False}, "violence": {"filtered": True}}
            detail = {"code": "ResponsibleAIPolicyViolation", "content_filter_result": found}
            raise Refused(400, {"error": {"code": "content_filter", "message": "filtered", "innererror": detail}})

        def message(text, is_first=True):
            if "tools" not in request.body:
                return {"role": "assistant", "content": text}
            call = {"index": 0, "function": {"arguments": text}}
            if is_first:
                call |= {"id": "call", "type": "function"}
                call["function"]["name"] = request.body["tools"][0]["function"]["name"]
            return {"role": "assistant", "content": None, "tool_calls": [call]}

        finish = {"done": "stop", "cut off": "length", "filtered": "content_filter"}.get(reply.end, reply.end)
        about = {"id": "reply", "created": 0, "model": request.body["model"]}
        about["service_tier"] = request.body.get("service_tier", "default")
        usage = {
            "prompt_tokens": INPUT_TOKENS,
            "completion_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
            "completion_tokens_details": {"reasoning_tokens": 0},
        }
        if not request.body.get("stream"):
            choice = {"index": 0, "message": message(reply.text), "finish_reason": finish}
            return about | {"object": "chat.completion", "choices": [choice], "usage": usage}
        first, second = _halves(reply.text)
        choices = [{"delta": message(first)}, {"delta": message(second, is_first=False)}]
        if reply.end != "dropped":
            choices += [{"delta": {}, "finish_reason": word} for word in finish.split()]
        chunks = [about | {"object": "chat.completion.chunk", "choices": [{"index": 0} | one]} for one in choices]
        return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)


class OpenAIResponses:
    @staticmethod
    def read(body):
        return _parts(body["input"]), _openai_schema(body.get("text", {}).get("format", {}))

    @staticmethod
    def write(request, reply):
        reason = {"cut off": "max_output_tokens", "filtered": "content_filter"}.get(reply.end)
        status = "completed" if reply.end == "done" else "incomplete" if reason else reply.end
        text = {"type": "output_text", "text": reply.text, "annotations": []}
        response = {
            "id": "reply",
            "object": "response",
            "created_at": 0,
            "model": request.body["model"],
            "service_tier": request.body.get("service_tier", "default"),
            "status": status,
            "incomplete_details": reason and {"reason": reason},
            "output": [{"type": "message", "id": "message", "role": "assistant", "status": status, "content": [text]}],
            "usage": {
                "input_tokens": INPUT_TOKENS,
                "output_tokens": OUTPUT_TOKENS,
                "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
                "input_tokens_details": {"cached_tokens": reply.cached_tokens},
                "output_tokens_details": {"reasoning_tokens": 0},
            },
        }
        if not request.body.get("stream"):
            return response
        events = [{"type": "response.created", "response": response | {"status": "in_progress", "output": []}}]
        place = {"type": "response.output_text.delta", "item_id": "message", "output_index": 0, "content_index": 0}
        events += [place | {"delta": half} for half in _halves(reply.text)]
        return _named_events(events + [{"type": f"response.{status}", "response": response}] * (status != "dropped"))


class Anthropic:
    """Messages, which is also the body of Bedrock's InvokeModel for Claude. Only a forced tool is called."""

    @staticmethod
    def read(body):
        output = body.get("output_config", {}).get("format") or body.get("output_format", {})
        tool = body["tools"][0] if "tool_choice" in body else {}
        return _parts(body["messages"]), output.get("schema") or tool.get("input_schema")

    @staticmethod
    def write(request, reply):
        streams = request.body.get("stream") or request.path.endswith("-stream")
        block = {"type": "text", "text": reply.text}
        if "tool_choice" in request.body and (streams or isinstance(reply.value, dict)):
            block = {"type": "tool_use", "id": "call", "name": request.body["tools"][0]["name"], "input": reply.value}
        thoughts = [{"type": "thinking", "thinking": "{}?", "signature": "x"}] if "thinking" in request.body else []
        stop = {"done": "end_turn", "cut off": "max_tokens", "filtered": "refusal"}.get(reply.end, reply.end)
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "service_tier": "standard"}
        if "speed" in request.body:
            usage["speed"] = request.body["speed"]
        message = {"id": "reply", "type": "message", "role": "assistant", "model": request.body.get("model")}
        if not streams:
            return message | {"content": [*thoughts, block], "stop_reason": stop, "usage": usage}
        is_tool = block["type"] == "tool_use"
        kind, key = ("input_json_delta", "partial_json") if is_tool else ("text_delta", "text")
        events = [
            ("message_start", {"message": message | {"content": [], "usage": usage}}),
            ("content_block_start", {"content_block": block | ({"input": {}} if is_tool else {"text": ""})}),
            *(("content_block_delta", {"delta": {"type": kind, key: half}}) for half in _halves(reply.text)),
        ]
        if reply.end != "dropped":
            events += [("message_delta", {"delta": {"stop_reason": stop}, "usage": usage}), ("message_stop", {})]
        encode = _named_events if request.body.get("stream") else _aws_chunks
        return encode({"type": name, "index": 0} | fields for name, fields in events)


class Ollama:
    @staticmethod
    def read(body):
        images = [{"image": image} for message in body["messages"] for image in message.get("images", ())]
        return _parts(body["messages"]) + images, body["format"] if isinstance(body.get("format"), dict) else None

    @staticmethod
    def write(request, reply):
        def line(text, **fields):
            message = {"role": "assistant", "content": text}
            return json.dumps({"model": request.body["model"], "message": message, "done": False} | fields) + "\n"

        reason = {"done": "stop", "cut off": "length"}.get(reply.end, reply.end)
        ending = {"done": True, "done_reason": reason, "prompt_eval_count": INPUT_TOKENS, "eval_count": OUTPUT_TOKENS}
        if request.body.get("stream") is False:
            return json.loads(line(reply.text, **ending))
        last = line("", **ending)
        return "".join(map(line, _halves(reply.text))) + ("" if reply.end == "dropped" else last)


class BedrockConverse:
    @staticmethod
    def read(body):
        parts, tools = _parts(body["messages"]), body.get("toolConfig", {})
        # The API's reference for DocumentBlock allows no other characters.
        if not all(re.fullmatch(r"[A-Za-z0-9 ()\[\]-]+", p["document"]["name"]) for p in parts if "document" in p):
            raise ValueError("a document's name has characters that are not allowed")
        if output := body.get("outputConfig"):
            return parts, json.loads(output["textFormat"]["structure"]["jsonSchema"]["schema"])
        return parts, tools["tools"][0]["toolSpec"]["inputSchema"]["json"] if "toolChoice" in tools else None

    @staticmethod
    def write(request, reply):
        block, tools = {"text": reply.text}, request.body.get("toolConfig", {})
        if "toolChoice" in tools and isinstance(reply.value, dict):
            name = tools["tools"][0]["toolSpec"]["name"]
            block = {"toolUse": {"toolUseId": "call", "name": name, "input": reply.value}}
        stops = {"done": "tool_use" if "toolUse" in block else "end_turn", "cut off": "max_tokens"}
        return {
            "output": {"message": {"role": "assistant", "content": [block]}},
            "stopReason": (stops | {"filtered": "guardrail_intervened"}).get(reply.end, reply.end),
            "serviceTier": request.body.get("serviceTier", {"type": "default"}),
            "usage": {"inputTokens": INPUT_TOKENS, "outputTokens": OUTPUT_TOKENS},
        }


class BedrockConverseStream(BedrockConverse):
    """Text only."""

    @staticmethod
    def write(request, reply):
        events = [("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": t}}) for t in _halves(reply.text)]
        if reply.end != "dropped":
            whole = BedrockConverse.write(request, reply)
            events += [("messageStop", {"stopReason": whole["stopReason"]}), ("metadata", {"usage": whole["usage"]})]
        return b"".join(_aws_frame(*event) for event in [("messageStart", {"role": "assistant"}), *events])


class BedrockLlama:
    @staticmethod
    def read(body):
        return [{"text": body["prompt"]}], None

    @staticmethod
    def write(request, reply):
        stop = {"done": "stop", "cut off": "length"}.get(reply.end)
        if not request.path.endswith("-stream"):
            return {"generation": reply.text, "stop_reason": stop}
        parts = [(reply.text, None)] + [("", stop)] * bool(stop)
        return _aws_chunks({"generation": text, "stop_reason": reason} for text, reason in parts)


_PATHS = {
    ":generateContent": Gemini,
    ":streamGenerateContent": GeminiStream,
    "/completions": OpenAI,
    "/responses": OpenAIResponses,
    "/api/chat": Ollama,
    "/converse-stream": BedrockConverseStream,
    "/converse": BedrockConverse,
    "/model/meta.": BedrockLlama,
}


def spoken_at(path):
    return next((wire for part, wire in _PATHS.items() if part in path), Anthropic)
