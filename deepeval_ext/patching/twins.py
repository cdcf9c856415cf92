"""One async wrapper for a DeepEval function and its async twin, such as `Metric._method` and `Metric._a_method`."""

import re
from collections.abc import Callable, Coroutine
from typing import Any

from deepeval_ext.patching.calls import Call
from deepeval_ext.patching.declarations import Parameter, Seam, Wrapper
from deepeval_ext.threads import as_async, run_coroutine_inline

AsyncWrapper = Callable[[Call], Coroutine[Any, Any, Any]]
"""It may await `call.proceed()`, and nothing else that pauses."""


def for_a_sync_function(wrapper: AsyncWrapper) -> Wrapper:
    def run(call: Call) -> Any:
        __tracebackhide__ = True
        call.function = as_async(call.function)
        return run_coroutine_inline(wrapper(call))

    return run


def twin_seams(
    name: str, wrapper: AsyncWrapper, *takes: str | Parameter, within: str = "metrics", **declared: Any
) -> list[Seam]:
    async_name = re.sub(r"(_?)(\w+)$", r"\1a_\2", name)
    return [
        Seam(name, for_a_sync_function(wrapper), takes, within=within, **declared),
        Seam(async_name, wrapper, takes, within=within, **declared),
    ]
