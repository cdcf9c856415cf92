"""DeepEval runs one test at a time: with one store of open traces, one console for progress bars and one event loop.

Tests in threads would end each other's traces and bars, and an async client that they share would hand a connection to
the wrong loop. Here each test that `@pytest.mark.concurrent` runs in a thread has its own traces and draws no bars,
and each of their loops has its own connections. With this patch off, the mark does nothing.
"""

import copy
from contextlib import ExitStack
from types import ModuleType
from typing import Any

from deepeval_ext.live.cases.traces import TRACE_MANAGER
from deepeval_ext.live.context import concurrent_attempt
from deepeval_ext.patching import Call, Patch, Seam, redirect_attribute, when_imported
from deepeval_ext.threads import closing_with_the_loop, running_loop

_TRACE_STATE = {"eval_session", "traces", "active_traces", "active_spans"}
_POOL_STATE = ("_connections", "_requests")


class _TraceState(dict[str, Any]):
    """One test's attributes of the trace manager."""


def _trace_state(manager: Any) -> dict[str, Any]:
    shared: dict[str, Any] = vars(manager)
    if not (attempt := concurrent_attempt.get()):
        return shared
    if not (own := attempt.state(_TraceState)):
        own.update({name: copy.copy(shared[name]) for name in _TRACE_STATE & shared.keys()})
    return own


def _pool_state(pool: Any) -> dict[str, Any]:
    shared: dict[str, Any] = vars(pool)
    if not (concurrent_attempt.get() and (loop := running_loop())):
        return shared
    by_loop: dict[Any, dict[str, Any]] = shared.setdefault("_deepeval_ext_by_loop", {})

    async def close() -> None:
        for connection in by_loop.pop(loop)["_connections"]:
            await connection.aclose()

    if loop not in by_loop:
        for name in _POOL_STATE:
            shared.setdefault(name, [])  # which a pool that is being built in this loop would lack
        by_loop[loop] = {name: [] for name in _POOL_STATE} | {"closer": closing_with_the_loop(close)}
    return by_loop[loop]


def _separate_pools(undo: ExitStack, httpcore: ModuleType) -> None:
    for name in _POOL_STATE:
        redirect_attribute(undo, httpcore.AsyncConnectionPool, name, _pool_state)


def _setup(undo: ExitStack) -> None:
    if manager := TRACE_MANAGER.value:
        for name in _TRACE_STATE & vars(manager).keys():
            redirect_attribute(undo, type(manager), name, _trace_state)
    for library in ("httpcore", "httpcore2"):
        when_imported(undo, library, _separate_pools)


def _build_progress(call: Call) -> Any:
    return call.proceed(disable=True) if concurrent_attempt.get() else call.proceed()


PATCH = Patch(
    name="concurrent_tests",
    purpose="The cases of a test marked `concurrent` run in threads, each with its own traces and metrics",
    seams=(Seam("Progress.__init__", _build_progress, takes=("disable",), within="metrics", essential=True),),
    uses=(TRACE_MANAGER,),
    setup=_setup,
    needs=("measurements",),
)
