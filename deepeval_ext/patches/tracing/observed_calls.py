"""DeepEval judges only the first observed call of a test or of a sync loop's turn, and none under plain pytest.

A later call can fail all its metrics and the test passes. Here `assert_test(golden=...)` judges every call since the
last `assert_test`, whichever command runs the tests, and a sync `evals_iterator()` every call for its golden. A
call that raises and so fails its test, where DeepEval saves nothing, is an errored case.

Several calls appear under one span called `test`. The input of a call that raised is that of the test's `Golden`
parameter, or else the agent's question or the call's first text argument.
"""

import copy
import sys
from contextlib import ExitStack
from typing import Any

from deepeval_ext.live.cases import agent_answers, crashed_app
from deepeval_ext.live.cases.crashed_app import ObservedCalls
from deepeval_ext.live.cases.traces import (
    CURRENT_SPAN,
    CURRENT_TRACE,
    SEVERAL_CALLS,
    TRACE_MANAGER,
    WRAPPER_NAME,
    span_of_the_langchain_run,
    with_descendants,
    wrapper_name,
)
from deepeval_ext.live.context import current_batch
from deepeval_ext.live.runs import lifecycle
from deepeval_ext.patching import Call, Patch, Seam, Symbol, is_applied

_SPAN = Symbol("BaseSpan", "tracing")
_INTEGRATION = "deepeval.integrations.langchain"
_JUDGED = "_deepeval_ext_judged"
_OF_ONE_CALL = {"uuid", "root_spans", "start_time", "status", "input", "output"}


def _end_trace(call: Call) -> Any:
    trace = call.instance.active_traces.get(call["trace_uuid"])
    turn = _wrapper_with_all_calls(trace) if trace and _is_wrapped(trace) else None
    if trace and trace.root_spans and WRAPPER_NAME.is_in_this_release and not current_batch():
        calls = _calls_of_the_test()
        calls.traces.append(trace)
        calls.spans += turn.children if turn else trace.root_spans
    result = call.proceed()
    if turn and len(turn.children) > 1 and trace.root_spans[0] is turn.children[0]:  # DeepEval kept the first alone
        turn.children[0].parent_uuid = turn.uuid
        trace.root_spans = [_as_one_span(turn, turn.children)]
    return result


def _on_chain_error(call: Call) -> Any:
    """DeepEval's LangChain handler leaves the spans of a chain that raised open, so later calls join its trace."""
    find = TRACE_MANAGER.value.get_span_by_uuid
    if isinstance(call["error"], Exception) and not call["parent_run_id"] and (root := find(str(call["run_id"]))):
        for span in [span for span in reversed(with_descendants([root])) if find(span.uuid)]:
            call.instance.on_chain_end(None, run_id=span.uuid, parent_run_id=None if span is root else span.parent_uuid)
            span.status, span.error = type(span.status).ERRORED, str(call["error"])
        CURRENT_SPAN.value.set(find(root.parent_uuid))  # the handler may have left one of those there
    return call.proceed()


def _enter_span(call: Call) -> Any:
    """That handler also leaves a span current after its end. A step then falls out of its graph, or raises."""
    current, manager = CURRENT_SPAN.value, TRACE_MANAGER.value
    if (parent := current.get()) and _INTEGRATION in sys.modules and not manager.get_span_by_uuid(parent.uuid):
        caller = span_of_the_langchain_run()
        if caller or parent.trace_uuid not in manager.active_traces:
            current.set(caller)
    return call.proceed()


def _calls_of_the_test() -> ObservedCalls:
    plugin = lifecycle.pytest_plugin()
    return attempt.state(ObservedCalls) if plugin and (attempt := plugin.attempt) else ObservedCalls()


def _is_wrapped(trace: Any) -> bool:
    return bool(trace.root_spans) and trace.root_spans[0].name == wrapper_name()


def _wrapper_with_all_calls(trace: Any) -> Any:
    """A call whose parent had ended is a root of its own, where DeepEval would never judge it."""
    wrapper, *strays = trace.root_spans
    for stray in strays:
        stray.parent_uuid = wrapper.uuid
    wrapper.children += strays
    del trace.root_spans[1:]
    return wrapper


def _assert_from_trace(call: Call) -> Any:
    """DeepEval descends from the first child of the test's own span, so the calls are shown to it as that child."""
    __tracebackhide__ = True
    current = CURRENT_TRACE.value
    with ExitStack() as undo:
        if current.get() is None and (traces := _calls_of_the_test().traces):
            undo.callback(current.reset, current.set(_as_one_trace(_not_yet_judged(traces[0], traces))))
        trace = current.get()
        if trace and trace.root_spans and not _is_wrapped(trace):  # 4.3.7 adds the test's span only as that ends
            undo.callback(setattr, trace, "root_spans", trace.root_spans)
            trace.root_spans = [_test_span(trace, _not_yet_judged(trace, trace.root_spans))]
        if trace and _is_wrapped(trace) and (test := _wrapper_with_all_calls(trace)).children:
            undo.callback(setattr, test, "children", test.children)
            undo.callback(setattr, trace, "metrics", trace.metrics)  # DeepEval adds this assertion's metrics to those
            calls = _not_yet_judged(test, test.children)
            _calls_of_the_test().judged.update(span.uuid for span in calls)
            test.children = [_as_one_span(test, calls)]
        if trace and is_applied("agent_answers"):
            undo.callback(setattr, trace, "output", trace.output)  # the next assertion has an answer of its own
            agent_answers.replace_states_with_answers(trace)
        return call.proceed()


def _not_yet_judged(keeper: Any, calls: list[Any]) -> list[Any]:
    """With no new call since the last assertion, the same ones are judged again."""
    start, end = vars(keeper).get(_JUDGED, (0, 0))
    start = end if len(calls) > end else start
    vars(keeper)[_JUDGED] = start, len(calls)
    return calls[start:]


def _as_one_trace(traces: list[Any]) -> Any:
    """What `deepeval test run` would have made of these calls."""
    whole, first = copy.copy(traces[0]), traces[0].root_spans[0]
    for later in traces[1:]:
        vars(whole).update({name: v for name, v in vars(later).items() if v is not None and name not in _OF_ONE_CALL})
    # A trace that ends takes its function's arguments and result, unless `update_current_trace` gave it others.
    whole.input = None if whole.input is first.input else whole.input
    stated = [trace.output for trace in traces if trace.output is not trace.root_spans[0].output]
    whole.output = stated[-1] if stated else None
    whole.root_spans = [_test_span(whole, [root for trace in traces for root in trace.root_spans])]
    return whole


def _test_span(trace: Any, roots: list[Any]) -> Any:
    calls = list(map(copy.copy, roots))
    test = _SPAN.value(
        uuid=trace.uuid, trace_uuid=trace.uuid, status=calls[0].status, start_time=calls[0].start_time, children=[]
    )
    for call in calls:
        call.parent_uuid = test.uuid
    test.name, test.children = wrapper_name(), calls
    return test


def _as_one_span(test: Any, calls: list[Any]) -> Any:
    if len(calls) == 1:
        return calls[0]
    group = copy.copy(test)
    group.name, group.children, group.end_time = SEVERAL_CALLS, calls, calls[-1].end_time
    group.input, group.output = calls[0].input, calls[0].output  # the case's own output stays the first call's
    if failed := next((call for call in calls if call.error is not None), None):
        group.status, group.error = failed.status, failed.error
    return group


PATCH = Patch(
    name="observed_calls",
    purpose="Every observed call of a test is judged, under plain pytest too",
    seams=(
        Seam("_assert_test_from_current_trace", _assert_from_trace, since="3.9.9"),
        Seam("TraceManager.end_trace", _end_trace, takes=("trace_uuid",), within="tracing", since="2.9.7"),
        Seam("Observer.__enter__", _enter_span, within="tracing", since="2.9.7"),
        Seam(
            "CallbackHandler.on_chain_error",
            _on_chain_error,
            takes=("error", "run_id", "parent_run_id"),
            within="integrations.langchain",
            since="3.9.9",
            until="4.3.1",
            deferred=True,
        ),
    ),
    uses=(CURRENT_TRACE, TRACE_MANAGER, WRAPPER_NAME, _SPAN, CURRENT_SPAN, *crashed_app.SYMBOLS),
)
