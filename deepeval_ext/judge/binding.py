"""Having a chat model keep to a reply model, in the way that suits its provider."""

from typing import Any, Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable, RunnableBinding
from pydantic import BaseModel

from deepeval_ext.judge.schemas import Inexpressible, as_openapi, as_strict, is_closed, portable, schema_instruction

Method = Literal["json_schema", "function_calling", "json_mode", "prompt"]
_LEGACY_VERTEX = "google_vertexai"


def bind(
    chat_model: BaseChatModel, provider: str, reply: type[BaseModel], method: Method | None
) -> tuple[Runnable[Any, Any], str]:
    """What to invoke for the raw message, and what the prompt has to add about the schema."""
    try:
        chain = None if method == "prompt" else _structured(chat_model, provider, reply, method)
    except (Inexpressible, NotImplementedError):
        chain = None
    # Only the chain's first step is run. The rest is LangChain's parser, which completes half-written JSON.
    bound = getattr(chain, "first", None)
    if not isinstance(bound, RunnableBinding):
        return chat_model, schema_instruction(reply)
    return bound, schema_instruction(reply) if method == "json_mode" else ""


def _structured(
    chat_model: BaseChatModel, provider: str, reply: type[BaseModel], method: Method | None
) -> Runnable[Any, Any]:
    schema = portable(reply)
    options: dict[str, Any] = {"method": method} if method else {}
    if not is_closed(schema):
        # These would send a free-form dict as an object with no fields, which can only be answered with {}.
        if provider == _LEGACY_VERTEX or (provider == "anthropic" and method not in (None, "function_calling")):
            raise Inexpressible("a value with no fixed shape")
    elif provider == _LEGACY_VERTEX and method != "function_calling":
        schema, options = as_openapi(schema), {"method": "json_mode"}
    elif provider in ("openai", "azure") and method in (None, "json_schema") and (strict := as_strict(schema)):
        schema, options["strict"] = strict, True
    return chat_model.with_structured_output(schema, **options)
