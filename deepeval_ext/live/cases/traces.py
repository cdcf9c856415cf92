"""Completing the trace of a finished case. DeepEval stops listing a trace's spans at the first one that raised."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import timezone
from typing import Any

from deepeval_ext.live.measuring.outcomes import NOT_MEASURED
from deepeval_ext.patching import Symbol
from deepeval_ext.results.case import SPAN_KINDS, Trace
from deepeval_ext.stock import ApiCase

TRACE_MANAGER = Symbol("trace_manager", "tracing")
CURRENT_SPAN = Symbol("current_span_context", "tracing", since="2.9.7")
CURRENT_TRACE = Symbol("current_trace_context", "tracing", since="2.9.7")
WRAPPER_NAME = Symbol("PYTEST_TRACE_TEST_WRAPPER_SPAN_NAME", "constants", since="3.9.9")
_AS_DATETIME = Symbol("perf_counter_to_datetime", "tracing", since="2.9.7")
SYMBOLS = (TRACE_MANAGER, WRAPPER_NAME, _AS_DATETIME)
SEVERAL_CALLS = "test"
"""The name of the span that holds the calls of one test, or of one turn of a loop, if there are several."""


class WaitingTraces(dict[str, tuple[Any, Any]]):
    """By their IDs, the app's own traces whose cases have yet to begin, each with its golden."""


@dataclass
class AppTrace:
    """The trace of a case as the app left it, and the spans of it that DeepEval has come to."""

    trace: Any = None
    golden: Any = None
    spans: list[Any] = field(default_factory=list)


def spans_of(api_case: ApiCase) -> list[Any]:
    trace = getattr(api_case, "trace", None)
    return [span for kind in SPAN_KINDS for span in getattr(trace, f"{kind}_spans") or ()] if trace else []


def with_descendants(spans: Iterable[Any]) -> list[Any]:
    """Of the app's own spans. Parents come before their children."""
    found = list(spans)
    for span in found:
        found += span.children
    return found


def wrapper_name() -> str:
    """The name of the span that DeepEval opens around a test, or around a turn of a loop."""
    return WRAPPER_NAME.value or "Test Wrapper"  # as before 3.9.9


def span_of_the_langchain_run() -> Any:
    """LangChain hands a node or tool callbacks whose parent is its run, and DeepEval gives a span the ID of its run."""
    from langchain_core.runnables import ensure_config  # loaded already, by DeepEval's integration

    run = getattr(ensure_config().get("callbacks"), "parent_run_id", None)
    return run and TRACE_MANAGER.value.get_span_by_uuid(str(run))


def complete(app: AppTrace, api_case: ApiCase) -> str | None:
    """Add the steps that DeepEval left out, and return why the app failed, if it did."""
    trace = getattr(api_case, "trace", None)
    if not trace:
        return None
    listed = {span.uuid for span in spans_of(api_case)}
    # Of a trace that failed, DeepEval 3.9.7 lists nothing.
    steps_left = [child for span in app.spans for child in span.children] if app.spans else _roots(app)
    for step in steps_left:
        if step.uuid not in listed:
            listed.add(step.uuid)
            steps_left += step.children
            kind = type(step).__name__.removesuffix("Span").lower()
            api_span = TRACE_MANAGER.value._convert_span_to_api_span(step)  # which adds it to `app.spans`
            getattr(trace, f"{kind if kind in SPAN_KINDS else 'base'}_spans").append(api_span)
    raised = [span for span in app.spans if _has_failed(span)]
    steps = {span.uuid for span in app.spans if span.name != wrapper_name()}
    if crashed := next((span for span in raised if span.parent_uuid not in steps), None):
        culprit = next(span for span in reversed(raised) if span.error == crashed.error)
        return f"{culprit.name} raised: {crashed.error}"
    if _has_failed(trace):
        return f"{raised[0].name} raised: {raised[0].error}" if raised else "The app did not finish."
    _unlist_the_metrics_of_failed_steps(api_case, raised)
    return None


def _roots(app: AppTrace) -> list[Any]:
    return list(app.trace.root_spans) if app.trace else []


def time_precisely(app: AppTrace, trace: Trace) -> None:
    """DeepEval saves times to the millisecond, which loses the order of quick steps of different kinds."""
    as_datetime, steps = _AS_DATETIME.value, {span.uuid: span for span in app.spans}
    for span in trace.spans if as_datetime else ():
        if step := steps.get(span.uuid):
            moments = (as_datetime(time) for time in (step.start_time, step.end_time or step.start_time))
            span.start_time, span.end_time = (
                f"{each.astimezone(timezone.utc):%Y-%m-%dT%H:%M:%S.%fZ}" for each in moments
            )


def _unlist_the_metrics_of_failed_steps(api_case: ApiCase, raised: list[Any]) -> None:
    """The app got over them, as when it calls a tool again. Such a step has no output for its metrics to judge."""
    excused = {step.uuid for step in with_descendants(raised)}
    for span in spans_of(api_case):
        if span.uuid in excused and span.metrics_data:
            span.metrics_data = [result for result in span.metrics_data if result.error != NOT_MEASURED]


def _has_failed(span_or_trace: Any) -> bool:
    return "ERRORED" in str(getattr(span_or_trace, "status", ""))
