"""`assert_test(golden=...)` judges only the first observed call that the test made, however often it is called.

A later call can fail all its metrics and the test passes. Here it judges every call since the last `assert_test`.
"""

import copy
from typing import Any

from deepeval_ext.patching import Args, Kwargs, Patch, Seam, find

_WRAPPER_NAME = "PYTEST_TRACE_TEST_WRAPPER_SPAN_NAME"
_JUDGED = "_deepeval_ext_judged"


def _assert_from_trace(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    """DeepEval descends from the first child of the test's own span, so the calls are shown to it as that child."""
    __tracebackhide__ = True
    trace = find("current_trace_context", "tracing").get()
    test = trace.root_spans[0] if trace and trace.root_spans else None
    if not test or test.name != find(_WRAPPER_NAME, "constants") or not test.children:
        return wrapped(*args, **kwargs)
    everything, metrics = test.children, trace.metrics
    start, end = getattr(test, _JUDGED, (0, 0))
    start = end if len(everything) > end else start  # with no new call, the same ones are judged again
    setattr(test, _JUDGED, (start, len(everything)))
    test.children = [_as_one_span(test, everything[start:])]
    try:
        return wrapped(*args, **kwargs)
    finally:
        test.children, trace.metrics = everything, metrics  # DeepEval adds this assertion's metrics to the trace


def _as_one_span(test: Any, calls: list[Any]) -> Any:
    if len(calls) == 1:
        return calls[0]
    group = copy.copy(test)
    group.name, group.children, group.end_time = "test", calls, calls[-1].end_time
    group.input, group.output = calls[0].input, calls[0].output  # the case's own output stays the first call's
    return group


PATCH = Patch(
    name="observed_calls",
    purpose="`assert_test(golden=...)` judges every observed call of the test",
    seams=(Seam("_assert_test_from_current_trace", _assert_from_trace, takes=("golden",)),),
    needed=lambda: find(_WRAPPER_NAME, "constants") is not None,
)
