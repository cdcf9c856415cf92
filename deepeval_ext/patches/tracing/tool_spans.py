"""DeepEval's `@tool(metrics=...)` for LangChain puts the metrics on whichever span is current as the tool runs.

Under LangGraph that is the model's span, so they judge the model's request and not the tool's answer. Here the tool's
own span is current for as long as it runs.
"""

import functools
from collections.abc import Callable
from contextlib import ExitStack
from types import ModuleType
from typing import Any

import wrapt

from deepeval_ext.patching import Args, Kwargs, Patch, Unavailable, find, replace_attribute, when_imported


def _own_span() -> Any:
    """LangChain hands a tool callbacks whose parent is its run, and DeepEval gives a span the ID of its run."""
    from langchain_core.runnables import ensure_config  # loaded already, by the tool

    run = getattr(ensure_config().get("callbacks"), "parent_run_id", None)
    return run and find("trace_manager", "tracing").get_span_by_uuid(str(run))


def _in_its_own_span(wrapped: Any, _instance: None, args: Args, kwargs: Kwargs) -> Callable[..., Any]:
    tool = wrapped(*args, **kwargs)

    @functools.wraps(tool)
    def run(*args: Any, **kwargs: Any) -> Any:
        with ExitStack() as undo:
            if span := _own_span():
                current = find("current_span_context", "tracing")
                undo.callback(current.reset, current.set(span))
            return tool(*args, **kwargs)

    return run


def _change(undo: ExitStack, module: ModuleType) -> None:
    if decorate := getattr(module, "_patch_tool_decorator", None):
        replace_attribute(undo, module, "_patch_tool_decorator", wrapt.FunctionWrapper(decorate, _in_its_own_span))


def _setup(undo: ExitStack) -> None:
    if not all(find(name, "tracing") for name in ("trace_manager", "current_span_context")):
        raise Unavailable("it has no trace_manager or no current_span_context")
    when_imported(undo, "integrations.langchain.patch", _change)


PATCH = Patch(
    name="tool_spans",
    purpose="A LangChain tool's metrics judge that tool",
    setup=_setup,
    alters=("_patch_tool_decorator",),
    since="3.9.7",
)
