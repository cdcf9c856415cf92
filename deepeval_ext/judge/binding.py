"""Having a chat model keep to a reply model, in the way that suits its provider."""

import warnings
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable, RunnableBinding
from pydantic import BaseModel

from deepeval_ext.judge.provider import Provider
from deepeval_ext.judge.schemas import Inexpressible, as_openapi, as_strict, is_closed, portable, schema_instruction

Client = Runnable[Any, Any]
Method = Literal["json_schema", "function_calling", "json_mode", "prompt"]
_LEGACY_VERTEX, _BEDROCK = "google_vertexai", "amazon_bedrock"
_BY_FORMAT = ("json_schema", "json_mode")
_SHOW_THE_SCHEMA = ("anthropic", "azure", "google", "google_genai", _LEGACY_VERTEX, "openai")
"""They let the model read it. Ollama and llama.cpp only make a grammar of it, so its descriptions are lost."""


def bind(
    chat_model: BaseChatModel, provider: Provider, reply: type[BaseModel], method: Method | None
) -> tuple[Client, str]:
    """What to invoke for the raw message, and what the prompt has to add about the schema."""
    bound = None if method == "prompt" else _bound(chat_model, provider.client, reply, method)
    if bound and method is None and _only_offers_a_tool(bound):  # as for Claude when it thinks, and from 5.5 on
        profile = getattr(chat_model, "profile", None) or {}
        if provider.client == "anthropic" and profile.get("structured_output") is not False:
            bound = _bound(chat_model, provider.client, reply, "json_schema")
        elif provider.client == _BEDROCK:  # which rejects tools for some of these models
            bound = None
    if bound is None:
        return chat_model, schema_instruction(reply)
    if "tools" in bound.kwargs:
        is_shown = provider.vendor is not None and not _only_offers_a_tool(bound)
    else:
        is_shown = provider.vendor in _SHOW_THE_SCHEMA and method != "json_mode"
    return bound, "" if is_shown else schema_instruction(reply)


def _only_offers_a_tool(bound: RunnableBinding[Any, Any]) -> bool:
    return "tools" in bound.kwargs and not bound.kwargs.get("tool_choice")


def _bound(
    chat_model: BaseChatModel, client: str, reply: type[BaseModel], method: Method | None
) -> RunnableBinding[Any, Any] | None:
    """None if the client cannot carry this schema."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*forced tool calling")  # `bind` sees to that
            chain = _structured(chat_model, client, reply, method)
    except (Inexpressible, NotImplementedError):
        return None
    except ValueError:  # how ChatBedrock says that a model has no structured output
        if method:
            raise
        return None
    # Only the chain's first step is run. The rest is LangChain's parser, which completes half-written JSON.
    first = getattr(chain, "first", None)
    return first if isinstance(first, RunnableBinding) else None


def _structured(
    chat_model: BaseChatModel, client: str, reply: type[BaseModel], method: Method | None
) -> Runnable[Any, Any]:
    schema = portable(reply)
    options: dict[str, Any] = {"method": method} if method else {}
    if not is_closed(schema):
        # These would send a free-form dict as an object with no fields, which can only be answered with {}.
        if client == _LEGACY_VERTEX or (client.startswith(("anthropic", _BEDROCK)) and method in _BY_FORMAT):
            raise Inexpressible("a value with no fixed shape")
    elif client == _LEGACY_VERTEX and method != "function_calling":
        schema, options = as_openapi(schema), {"method": "json_mode"}
    elif client in ("openai", "azure") and method in (None, "json_schema") and (strict := as_strict(schema)):
        schema, options["strict"] = strict, True
    return chat_model.with_structured_output(schema, **options)
