"""`GeminiModel` sends each schema as a `response_schema`, in which Google AI takes no `additionalProperties`.

So on an API key, no DAG with a `TaskNode` can run, nor KnowledgeRetention. Here such a schema is sent as JSON Schema.
"""

import copy
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from deepeval_ext.metrics.objects import per_class
from deepeval_ext.patching import Call, Patch, Symbol, wrap
from deepeval_ext.patching.twins import for_a_sync_function
from deepeval_ext.threads import as_async

_GEMINI = Symbol("GeminiModel", "models", since="3.9.7")


@per_class
def _has_open_fields(schema: type) -> bool:
    return "'additionalProperties'" in str(getattr(schema, "model_json_schema", dict)())


async def _generate(method: Callable[..., Awaitable[Any]], call: Call) -> Any:
    __tracebackhide__ = True
    schema = call["schema"]
    if not (isinstance(schema, type) and _has_open_fields(schema)) or call.instance.should_use_vertexai():
        return await call.proceed()

    from deepeval_ext.judge.schemas import portable  # its package loads LangChain

    model = copy.copy(call.instance)  # which is asked for text, with the schema among its settings
    settings = {"response_mime_type": "application/json", "response_json_schema": portable(schema)}
    model.generation_kwargs = model.generation_kwargs | settings
    call.function = partial(method, model)
    text, cost = await call.proceed(schema=None)
    with suppress(ValueError):
        return call["schema"].model_validate_json(text), cost
    return None, cost  # as Google's client does with a reply that does not fit


def _setup(undo: ExitStack) -> None:
    cls = _GEMINI.value
    wrap(undo, cls, "generate", for_a_sync_function(partial(_generate, as_async(cls.generate))), "schema")
    wrap(undo, cls, "a_generate", partial(_generate, cls.a_generate), "schema")


PATCH = Patch(
    name="gemini_schemas",
    purpose="DeepEval's `GeminiModel` takes every built-in schema on an API key",
    setup=_setup,
    uses=(_GEMINI, Symbol("GeminiModel.should_use_vertexai", "models", since="3.9.7")),
    since="3.9.7",
)
