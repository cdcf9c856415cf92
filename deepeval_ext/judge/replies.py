"""Reading a judge's reply, and telling why one cannot be used."""

import json
import re
from typing import Any, TypeVar

from langchain_core.messages import AIMessage
from langchain_core.messages.ai import UsageMetadata
from pydantic import BaseModel, ValidationError

Reply = TypeVar("Reply", bound=BaseModel)

_CUT_OFF = {"length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded"}
_FILTERED = {"safety", "image_safety", "content_filter", "content_filtered", "guardrail_intervened", "model_armor"}
_FORBIDDEN = {"blocklist", "prohibited_content", "image_prohibited_content", "spii", "refusal"}
_INTERRUPTED = {"recitation", "language", "other", "malformed_function_call", "schema_enforcement_failed", "error"}

_RAISE_THE_LIMIT = (
    "Raise the chat model's max_tokens (max_output_tokens on Gemini), or lower its thinking budget: "
    "thinking counts against the same limit."
)
_RELAX_THE_FILTER = "Relax the chat model's safety_settings (Gemini) or the deployment's content filter."
_CHANGE_THE_JUDGE = "No setting of the provider allows this text: judge the case with another model."
_ASK_AGAIN = "Use a more capable model, or raise max_attempts on LangChainModel."

_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


class BadReply(Exception):
    """A reply that must not be scored."""

    def __init__(self, problem: str, cure: str, *, may_recover: bool = False) -> None:
        super().__init__(problem)
        self.problem = problem
        self.cure = cure
        self.may_recover = may_recover
        """Whether asking again can help."""


def text_of(message: AIMessage) -> str:
    """The reply as the judge wrote it, whether as text or as a tool's arguments. Thinking blocks are left out."""
    if message.tool_calls:
        return "\n".join(json.dumps(call["args"], ensure_ascii=False) for call in message.tool_calls)
    if message.invalid_tool_calls:
        return message.invalid_tool_calls[0]["args"] or ""
    if isinstance(message.content, str):
        return message.content
    return "".join(
        block if isinstance(block, str) else block["text"]
        for block in message.content
        if isinstance(block, str) or block.get("type") == "text"
    )


def check_finished(message: AIMessage, text: str) -> None:
    """Raise `BadReply` unless the judge said something, and said all of it."""
    metadata = message.response_metadata
    blocked = (metadata.get("prompt_feedback") or {}).get("block_reason")
    if blocked:
        cause = str(getattr(blocked, "name", blocked))
        cure = _RELAX_THE_FILTER if cause.lower() in _FILTERED else _CHANGE_THE_JUDGE
        raise BadReply(f"the provider blocked the prompt ({cause})", cure)
    if refusal := _refusal(message):
        raise BadReply(f"the model refused ({refusal})", _CHANGE_THE_JUDGE)
    finish = _finish_reason(metadata)
    if finish.lower() in _CUT_OFF:
        raise BadReply(f"the reply was cut off at the token limit ({finish})", _RAISE_THE_LIMIT)
    if finish.lower() in _FILTERED | _FORBIDDEN:
        cure = _RELAX_THE_FILTER if finish.lower() in _FILTERED else _CHANGE_THE_JUDGE
        raise BadReply(f"the provider blocked the reply ({finish})", cure)
    if finish.lower() in _INTERRUPTED:
        raise BadReply(f"the reply was stopped early ({finish})", _ASK_AGAIN, may_recover=True)
    if not text.strip():
        # ChatVertexAI drops the provider's feedback, so that a blocked prompt looks like this.
        hint = "" if finish else " If the prompt was blocked, relax the chat model's safety_settings."
        raise BadReply("the reply was empty", _ASK_AGAIN + hint, may_recover=True)


def parse(text: str, model: type[Reply]) -> Reply:
    """The reply as a `model`. Words and fences around the JSON are ignored; the JSON itself is never repaired."""
    body = _THINKING.sub("", text).strip()
    if fenced := _FENCED.fullmatch(body):
        body = fenced[1].strip()
    if not body.startswith(("{", "[", '"')) and "{" in body:
        body = body[body.index("{") : body.rfind("}") + 1]
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc'])) or 'reply'}: {fault['msg']}" for fault in error.errors()[:3])
        problem = f"the reply does not fit the schema {model.__name__} ({'; '.join(faults)})"
        raise BadReply(problem, _ASK_AGAIN, may_recover=True) from error


def message_in(error: BaseException) -> AIMessage | None:
    """The reply behind an error, for OpenAI's client, which raises where the others give a finish reason."""
    finish = {"LengthFinishReasonError": "length", "ContentFilterFinishReasonError": "content_filter"}.get(
        type(error).__name__
    )
    if finish is None:
        return None
    message = AIMessage("", response_metadata={"finish_reason": finish})
    if completion := getattr(error, "completion", None):
        message.content = completion.choices[0].message.content or ""
        if usage := completion.usage:
            message.usage_metadata = UsageMetadata(
                input_tokens=usage.prompt_tokens, output_tokens=usage.completion_tokens, total_tokens=usage.total_tokens
            )
    return message


def _finish_reason(metadata: dict[str, Any]) -> str:
    incomplete = (metadata.get("incomplete_details") or {}).get("reason")  # OpenAI's Responses API
    named = (metadata.get(key) for key in ("finish_reason", "stop_reason", "stopReason", "done_reason"))
    return str(incomplete or next(filter(None, named), ""))


def _refusal(message: AIMessage) -> Any:
    content = [] if isinstance(message.content, str) else message.content
    blocks = (block.get("refusal") for block in content if isinstance(block, dict))
    return message.additional_kwargs.get("refusal") or next(filter(None, blocks), None)
