"""DeepEval's `@tool(metrics=...)` for LangChain puts the metrics on whichever span is current as the tool runs.

Under LangGraph that is the model's span, so they judge the model's request and not the tool's answer. Here the tool's
own span is current for as long as it runs.

DeepEval's handler also leaves spans that have ended as the current one. An `@observe` function then falls out of its
graph's tree or, once the trace has ended, raises. Here it goes under the node or tool that called it.

On 4.3.7, whose LangChain spans come from automatic tracing, this has not been run.
"""

import functools
import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from deepeval_ext.live.cases.traces import CURRENT_SPAN, TRACE_MANAGER
from deepeval_ext.patching import Call, Patch, Seam, Symbol

_INTEGRATION = "deepeval.integrations.langchain"
_FIND_SPAN = Symbol("TraceManager.get_span_by_uuid", "tracing")


def _own_span() -> Any:
    """LangChain hands a tool callbacks whose parent is its run, and DeepEval gives a span the ID of its run."""
    from langchain_core.runnables import ensure_config  # loaded already, by DeepEval's integration

    run = getattr(ensure_config().get("callbacks"), "parent_run_id", None)
    return run and TRACE_MANAGER.value.get_span_by_uuid(str(run))


def _in_its_own_span(call: Call) -> Callable[..., Any]:
    tool = call.proceed()

    @functools.wraps(tool)
    def run(*args: Any, **kwargs: Any) -> Any:
        with ExitStack() as undo:
            if span := _own_span():
                current = CURRENT_SPAN.value
                undo.callback(current.reset, current.set(span))
            return tool(*args, **kwargs)

    return run


def _enter(call: Call) -> Any:
    current, manager = CURRENT_SPAN.value, TRACE_MANAGER.value
    if (parent := current.get()) and _INTEGRATION in sys.modules and not manager.get_span_by_uuid(parent.uuid):
        caller = _own_span()
        if caller or parent.trace_uuid not in manager.active_traces:
            current.set(caller)
    return call.proceed()


PATCH = Patch(
    name="tool_spans",
    purpose="A LangChain tool's metrics judge that tool, and an observed step stays in its graph",
    seams=(
        Seam(
            "_patch_tool_decorator",
            _in_its_own_span,
            within="integrations.langchain.patch",
            since="3.9.7",
            deferred=True,
        ),
        Seam("Observer.__enter__", _enter, within="tracing", since="3.9.7", until="4.3.1"),
    ),
    uses=(TRACE_MANAGER, _FIND_SPAN, CURRENT_SPAN),
)
