"""One request to a chat model."""

from collections.abc import Sequence
from contextvars import copy_context
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables.config import var_child_runnable_config

from deepeval_ext.judge.binding import Client
from deepeval_ext.judge.content import message_content
from deepeval_ext.judge.replies import as_streamed


def send(client: Client, prompt: str, audio: Sequence[Any]) -> AIMessage:
    return copy_context().run(_send, client, HumanMessage(message_content(prompt, audio)))


def _send(client: Client, prompt: HumanMessage) -> AIMessage:
    # A judge is no step of the chain or graph that it is called in, whose callbacks would trace and stream it.
    var_child_runnable_config.set(None)
    stream = _Stream()
    message: AIMessage = client.invoke([prompt], {"callbacks": [stream]})
    # A stream that comes back from LangChain's cache has no chunks.
    if stream.has_begun or getattr(client, "streaming", None) is True:
        return as_streamed(message, stream.tool_arguments)
    return message


class _Stream(BaseCallbackHandler):
    """What a streamed reply held before LangChain put it together."""

    has_begun = False
    tool_arguments = ""

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **kwargs: Any) -> None:
        self.has_begun = True
        for call in getattr(getattr(chunk, "message", None), "tool_call_chunks", ()):
            self.tool_arguments += call["args"] or ""
