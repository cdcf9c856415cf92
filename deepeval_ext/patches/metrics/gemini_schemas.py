"""`GeminiModel` sends each schema as a `response_schema`, in which Google AI takes no `additionalProperties`.

So on an API key, no DAG with a `TaskNode` can run, nor KnowledgeRetention. Here such a schema is sent as JSON Schema.
"""

import copy
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from deepeval_ext.metrics.objects import per_class
from deepeval_ext.patching import Call, Patch, Symbol, wrap

_GEMINI = Symbol("GeminiModel", "models", since="3.9.7")


def _is_refused(call: Call) -> bool:
    schema = call["schema"]
    return isinstance(schema, type) and _has_open_fields(schema) and not call.instance.should_use_vertexai()


@per_class
def _has_open_fields(schema: type) -> bool:
    return "'additionalProperties'" in str(getattr(schema, "model_json_schema", dict)())


def _ask_for_text(call: Call, method: Any) -> Any:
    """Of a copy of the model, whose settings hold the schema."""
    from deepeval_ext.judge.schemas import portable  # its package loads LangChain

    settings = {"response_mime_type": "application/json", "response_json_schema": portable(call["schema"])}
    model = copy.copy(call.instance)
    model.generation_kwargs = model.generation_kwargs | settings
    call.function = partial(method, model)
    return call.proceed(schema=None)


def _parsed(schema: Any, text: str | None, cost: Any) -> tuple[Any, Any]:
    with suppress(ValueError):
        return schema.model_validate_json(text), cost
    return None, cost  # as Google's client does with a reply that does not fit


def _generate(call: Call) -> Any:
    if not _is_refused(call):
        return call.proceed()
    return _parsed(call["schema"], *_ask_for_text(call, _GEMINI.value.generate))


async def _a_generate(call: Call) -> Any:
    if not _is_refused(call):
        return await call.proceed()
    return _parsed(call["schema"], *await _ask_for_text(call, _GEMINI.value.a_generate))


def _setup(undo: ExitStack) -> None:
    wrap(undo, _GEMINI.value, "generate", _generate, "schema")
    wrap(undo, _GEMINI.value, "a_generate", _a_generate, "schema")


PATCH = Patch(
    name="gemini_schemas",
    purpose="DeepEval's `GeminiModel` takes every built-in schema on an API key",
    setup=_setup,
    uses=(_GEMINI, Symbol("GeminiModel.should_use_vertexai", "models", since="3.9.7")),
    since="3.9.7",
)
