"""DeepEval's `@tool(metrics=...)` for LangChain puts the metrics on whichever span is current as the tool runs.

Under LangGraph that is the model's span, so they judge the model's request and not the tool's answer. Here the tool's
own span is current for as long as it runs.

On 4.3.7, whose LangChain spans come from automatic tracing, this has not been run.
"""

import functools
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from deepeval_ext.live.cases.traces import CURRENT_SPAN, TRACE_MANAGER, span_of_the_langchain_run
from deepeval_ext.patching import Call, Patch, Seam, Symbol

_FIND_SPAN = Symbol("TraceManager.get_span_by_uuid", "tracing")


def _in_its_own_span(call: Call) -> Callable[..., Any]:
    tool = call.proceed()

    @functools.wraps(tool)
    def run(*args: Any, **kwargs: Any) -> Any:
        with ExitStack() as undo:
            if span := span_of_the_langchain_run():
                current = CURRENT_SPAN.value
                undo.callback(current.reset, current.set(span))
            return tool(*args, **kwargs)

    return run


PATCH = Patch(
    name="tool_spans",
    purpose="A LangChain tool's metrics judge that tool",
    seams=(
        Seam(
            "_patch_tool_decorator",
            _in_its_own_span,
            within="integrations.langchain.patch",
            since="3.9.7",
            deferred=True,
        ),
    ),
    uses=(TRACE_MANAGER, _FIND_SPAN, CURRENT_SPAN),
)
