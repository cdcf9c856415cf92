"""One wrapper for a DeepEval function and its async twin, such as `Metric._method` and `Metric._a_method`."""

import re
from collections.abc import Callable, Coroutine
from typing import Any

from deepeval_ext.asking import as_async, run_without_a_loop
from deepeval_ext.patching import Call, Seam

AsyncWrapper = Callable[[Call], Coroutine[Any, Any, Any]]
"""It may await `call.proceed()`, and nothing else that pauses."""


def sync_seam(name: str, wrapper: AsyncWrapper, *takes: str, within: str = "metrics", **declared: Any) -> Seam:
    def run(call: Call) -> Any:
        __tracebackhide__ = True
        call.function = as_async(call.function)
        return run_without_a_loop(wrapper(call))

    return Seam(name, run, takes, within=within, **declared)


def twin_seams(name: str, wrapper: AsyncWrapper, *takes: str, within: str = "metrics", **declared: Any) -> list[Seam]:
    async_name = re.sub(r"(_?)(\w+)$", r"\1a_\2", name)
    return [
        sync_seam(name, wrapper, *takes, within=within, **declared),
        Seam(async_name, wrapper, takes, within=within, **declared),
    ]
