"""A metric is given the `repr` of a LangGraph agent's whole state, with its tools' results and random IDs.

An agent that says "I don't know" passes a check for what its tool returned. Here it is judged on its final answer.

The answer is the `structured_response`, or else the text of the last message if that is the model's or a tool's. The
messages' random IDs are then in no prompt or result ID, so cached replies and labels last. Spans with no metrics keep
the state, so a metric that reads the whole trace still sees those IDs, and misses the cache.

Inside an observed function, the answer is what that returns. Any other state is left whole, as its answer could be
under any key.

DeepEval keeps a message as LangChain's object, as a dict of its fields or, from 4.3.7, in OpenTelemetry's form.
"""

from collections.abc import Mapping
from typing import Any

from pydantic_core import to_json

from deepeval_ext.live.cases.traces import SEVERAL_CALLS, with_descendants, wrapper_name

_ASKS, _ANSWERS = ("human", "user"), ("ai", "assistant", "AIMessageChunk")


def replace_states_with_answers(trace: Any) -> None:
    """Set the input and output of the trace, and of each span that a metric reads. The other spans keep the state."""
    spans = with_descendants(trace.root_spans)
    app = next((span for span in spans if span.name != wrapper_name()), None)
    output = app.output if trace.output is None and app else trace.output
    if isinstance(output, Mapping) and (returned := _returned_instead_of(output, spans)) is not None:
        output = trace.output = returned
    if _role(output) in _ANSWERS and _text(output):  # a chain that ends in a chat model
        trace.output = _text(output)
    _replace(trace, output)
    for span in spans:
        if not all(getattr(metric, "requires_trace", False) for metric in span.metrics or ()):
            _replace(span, span.output)


def _returned_instead_of(state: Any, spans: list[Any]) -> Any:
    """What the observed function around a graph returned. The graph gives the trace its state even from in there."""
    steps = {span.uuid: span for span in spans if span.name not in (wrapper_name(), SEVERAL_CALLS)}
    step = next((span for span in steps.values() if span.output is state and getattr(span, "integration", None)), None)
    while step and step.parent_uuid in steps:
        step = steps[step.parent_uuid]
    return step.output if step else None


def _replace(holder: Any, state: Any) -> None:
    if holder.tools_called:
        holder.tools_called = list(map(_with_plain_output, holder.tools_called))
    messages = _messages(state)
    if not messages or _role(messages[-1]) not in (*_ANSWERS, "tool"):  # its answer is under a key of its own
        return
    structured = state.get("structured_response")
    holder.output = _text(messages[-1]) if structured is None else to_json(structured, fallback=str).decode()
    holder.input = question_in(holder.input) or holder.input


def question_in(state: Any) -> str:
    return next((_text(message) for message in reversed(_messages(state)) if _role(message) in _ASKS), "")


def _with_plain_output(tool_call: Any) -> Any:
    """LangGraph wraps what a tool returned in a message, which has a random ID."""
    output = getattr(tool_call, "output", None)
    is_wrapped = _role(output) == "tool" and _field(output, "tool_call_id")
    return tool_call.model_copy(update={"output": _field(output, "content")}) if is_wrapped else tool_call


def _messages(state: Any) -> list[Any]:
    given = state.get("messages") if isinstance(state, Mapping) else None
    return [_spelt_out(message) for message in (given if isinstance(given, list) else [given]) if message]


def _spelt_out(message: Any) -> Any:
    """LangGraph also takes a user's text alone, and a pair of a role and a text."""
    if isinstance(message, str):
        message = ("user", message)
    return dict(zip(("role", "content"), message, strict=False)) if isinstance(message, tuple | list) else message


def _field(message: Any, *names: str) -> Any:
    fields = message if isinstance(message, Mapping) else getattr(message, "__dict__", {})
    return next((fields[name] for name in names if fields.get(name) is not None), "")


def _role(message: Any) -> str:
    return str(_field(message, "role", "type"))


def _text(message: Any) -> str:
    """Without its thinking and its calls of tools."""
    content = _field(message, "content", "parts")
    return "".join(
        part if isinstance(part, str) else str(_field(part, "text", "content", "response"))
        for part in (content if isinstance(content, list) else [str(content)])
        if isinstance(part, str) or _field(part, "type") in ("text", "tool_call_response")
    )
