"""Reading a judge's reply, and telling why one cannot be used."""

import json
import re
from typing import Any

from langchain_core.messages import AIMessage

# Providers keep adding ways to fail, so it is the good endings that are listed. LangChain joins a stream's, if it
# gives more than one.
_FINISHED = re.compile(r"(stop|stop_sequence|end_turn|eos|eos_token|completed?|tool_calls?|tool_use|function_call)+")
_CUT_OFF = {"length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded"}
_FILTERED = {"safety", "image_safety", "content_filter", "content_filtered", "guardrail_intervened", "model_armor"}
_FORBIDDEN = {"blocklist", "prohibited_content", "image_prohibited_content", "spii", "refusal"}
_BROKEN_STREAM = "broken_stream"
_AZURE_FILTERED = "Azure has not provided the response due to a content filter"

_RAISE_THE_LIMIT = (
    "Raise the chat model's max_tokens (max_output_tokens on Gemini), or lower its thinking budget: "
    "thinking counts against the same limit."
)
_RELAX_THE_FILTER = "Relax the chat model's safety_settings (Gemini) or the deployment's content filter."
_CHANGE_THE_JUDGE = "No setting of the provider allows this text: judge the case with another model."
_STOP_STREAMING = "If this server never gives one, turn the chat model's streaming off."
ASK_AGAIN = "Use a more capable model, or raise max_attempts on LangChainModel."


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


def as_streamed(message: AIMessage, tool_arguments: str) -> AIMessage:
    """A streamed message as it arrived. LangChain closes a tool's half-written JSON, and may not miss the ending."""
    fields: dict[str, Any] = {"content": tool_arguments, "tool_calls": []} if tool_arguments else {}
    if not _finish_reason(message.response_metadata):
        fields["response_metadata"] = message.response_metadata | {"finish_reason": _BROKEN_STREAM}
    return message.model_copy(update=fields)


def check_finished(message: AIMessage, text: str) -> None:
    """Raise `BadReply` unless the judge said something, and said all of it."""
    metadata = message.response_metadata
    blocked = (metadata.get("prompt_feedback") or {}).get("block_reason")
    if blocked:
        cause = str(getattr(blocked, "name", blocked))
        cure = _RELAX_THE_FILTER if cause.partition(":")[0].lower() in _FILTERED else _CHANGE_THE_JUDGE
        raise BadReply(f"the provider blocked the prompt ({cause})", cure)
    if refusal := _refusal(message):
        raise BadReply(f"the model refused ({refusal})", _CHANGE_THE_JUDGE)
    finish = _finish_reason(metadata)
    if finish.lower() in _CUT_OFF:
        raise BadReply(f"the reply was cut off at the token limit ({finish})", _RAISE_THE_LIMIT)
    if finish.lower() in _FILTERED | _FORBIDDEN:
        cure = _RELAX_THE_FILTER if finish.lower() in _FILTERED else _CHANGE_THE_JUDGE
        raise BadReply(f"the provider blocked the reply ({finish})", cure)
    if finish == _BROKEN_STREAM:
        raise BadReply("the stream ended with no finish reason", _STOP_STREAMING, may_recover=True)
    if finish and not _FINISHED.fullmatch(finish.lower()):
        raise BadReply(f"the reply was stopped early ({finish})", ASK_AGAIN, may_recover=True)
    if not text.strip():
        # ChatVertexAI drops the provider's feedback, so that a blocked prompt looks like this.
        hint = "" if finish else " If the prompt was blocked, relax the chat model's safety_settings."
        raise BadReply("the reply was empty", ASK_AGAIN + hint, may_recover=True)


def message_in(error: BaseException) -> AIMessage | None:
    """The unusable reply behind an error, for the clients that raise where the others give a finish reason."""
    kind = type(error).__name__  # the providers' packages may not be installed
    if kind == "IncompleteStreamError":
        return as_streamed(getattr(error, "raw_message", None) or AIMessage(""), "")
    if kind == "LengthFinishReasonError":
        return _completion(error, "length")
    if kind == "ContentFilterFinishReasonError" or (kind == "ValueError" and str(error).startswith(_AZURE_FILTERED)):
        return _completion(error, "content_filter")
    if getattr(error, "code", None) == "content_filter":
        return AIMessage("", response_metadata={"prompt_feedback": {"block_reason": _azure_block_reason(error)}})
    return None


def _completion(error: BaseException, finish: str) -> AIMessage:
    message = AIMessage("", response_metadata={"finish_reason": finish})
    if completion := getattr(error, "completion", None):
        message.content = completion.choices[0].message.content or ""
    return message


def _azure_block_reason(error: Any) -> str:
    try:
        found = error.body["innererror"]["content_filter_result"]
        return f"content_filter: {', '.join(category for category in found if found[category]['filtered'])}"
    except (AttributeError, LookupError, TypeError):
        return "content_filter"


def _finish_reason(metadata: dict[str, Any]) -> str:
    if metadata.get("object") == "response":  # OpenAI's Responses API
        return str((metadata.get("incomplete_details") or {}).get("reason") or metadata.get("status") or "")
    named = (metadata.get(key) for key in ("finish_reason", "stop_reason", "stopReason", "done_reason"))
    reason = str(next(filter(None, named), ""))
    return reason.replace("FINISH_REASON_UNSPECIFIED", "") or reason  # ChatVertexAI has it on a stream's other chunks


def _refusal(message: AIMessage) -> Any:
    content = [] if isinstance(message.content, str) else message.content
    blocks = (block.get("refusal") for block in content if isinstance(block, dict))
    return message.additional_kwargs.get("refusal") or next(filter(None, blocks), None)
