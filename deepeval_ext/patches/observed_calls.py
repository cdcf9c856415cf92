"""`assert_test(golden=...)` judges only the first observed call that the test made.

A later call can fail all its metrics and the test passes. Here every call's spans are judged.
"""

import copy
from typing import Any

from deepeval_ext.patching import Args, Kwargs, Patch, Seam, find


def _assert_from_trace(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    """DeepEval descends from the first child of the test's own span, so the calls are shown to it as one child."""
    __tracebackhide__ = True
    trace = find("current_trace_context", "tracing").get()
    test = trace.root_spans[0] if trace and trace.root_spans else None
    if not test or test.name != find("PYTEST_TRACE_TEST_WRAPPER_SPAN_NAME", "constants") or len(test.children) < 2:
        return wrapped(*args, **kwargs)
    calls, group = test.children, copy.copy(test)
    group.name, group.children, group.end_time = "test", calls, calls[-1].end_time
    group.input, group.output = calls[0].input, calls[0].output  # the case's own output stays the first call's
    test.children = [group]
    try:
        return wrapped(*args, **kwargs)
    finally:
        test.children = calls


PATCH = Patch(
    name="observed_calls",
    purpose="`assert_test(golden=...)` judges every observed call of the test",
    seams=(Seam("_assert_test_from_current_trace", _assert_from_trace, takes=("golden",)),),
    needed=lambda: find("PYTEST_TRACE_TEST_WRAPPER_SPAN_NAME", "constants") is not None,
)
