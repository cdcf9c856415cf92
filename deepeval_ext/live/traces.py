"""Completing the trace of a finished case. DeepEval stops listing a trace's spans at the first one that raised."""

from datetime import timezone
from typing import Any

from deepeval_ext.live.context import Case
from deepeval_ext.live.outcomes import NOT_MEASURED
from deepeval_ext.patching import find
from deepeval_ext.results.case import SPAN_KINDS, Trace
from deepeval_ext.stock import ApiCase


def spans_of(api_case: ApiCase) -> list[Any]:
    trace = getattr(api_case, "trace", None)
    return [span for kind in SPAN_KINDS for span in getattr(trace, f"{kind}_spans") or ()] if trace else []


def wrapper_name() -> str:
    """The name of the span that DeepEval opens around a test, or around a turn of a loop."""
    return find("PYTEST_TRACE_TEST_WRAPPER_SPAN_NAME", "constants") or "Test Wrapper"  # as before 3.9.9


def complete(case: Case, api_case: ApiCase) -> str | None:
    """Add the steps that DeepEval left out, and return why the app failed, if it did."""
    trace = getattr(api_case, "trace", None)
    if not trace:
        return None
    listed = {span.uuid for span in spans_of(api_case)}
    # Of a trace that failed, DeepEval 3.9.7 lists nothing.
    steps_left = [child for span in case.spans for child in span.children] if case.spans else _roots(case)
    for step in steps_left:
        if step.uuid not in listed:
            listed.add(step.uuid)
            steps_left += step.children
            kind = type(step).__name__.removesuffix("Span").lower()
            api_span = find("trace_manager", "tracing")._convert_span_to_api_span(step)  # which adds it to `case.spans`
            getattr(trace, f"{kind if kind in SPAN_KINDS else 'base'}_spans").append(api_span)
    raised = [span for span in case.spans if _has_failed(span)]
    steps = {span.uuid for span in case.spans if span.name != wrapper_name()}
    if crashed := next((span for span in raised if span.parent_uuid not in steps), None):
        culprit = next(span for span in reversed(raised) if span.error == crashed.error)
        return f"{culprit.name} raised: {crashed.error}"
    if _has_failed(trace):
        return f"{raised[0].name} raised: {raised[0].error}" if raised else "The app did not finish."
    _excuse_steps_that_raised(api_case, raised)
    return None


def _roots(case: Case) -> list[Any]:
    return list(case.trace.root_spans) if case.trace else []


def time_precisely(case: Case, trace: Trace) -> None:
    """DeepEval saves times to the millisecond, which loses the order of quick steps of different kinds."""
    as_datetime, steps = find("perf_counter_to_datetime", "tracing"), {span.uuid: span for span in case.spans}
    for span in trace.spans if as_datetime else ():
        if step := steps.get(span.uuid):
            moments = (as_datetime(time) for time in (step.start_time, step.end_time or step.start_time))
            span.start_time, span.end_time = (
                f"{each.astimezone(timezone.utc):%Y-%m-%dT%H:%M:%S.%fZ}" for each in moments
            )


def _excuse_steps_that_raised(api_case: ApiCase, raised: list[Any]) -> None:
    """The app got over them, as when it calls a tool again. Such a step has no output for its metrics to judge."""
    steps = list(raised)
    for step in steps:
        steps += step.children
    excused = {step.uuid for step in steps}
    for span in spans_of(api_case):
        if span.uuid in excused and span.metrics_data:
            span.metrics_data = [result for result in span.metrics_data if result.error != NOT_MEASURED]


def _has_failed(span_or_trace: Any) -> bool:
    return "ERRORED" in str(getattr(span_or_trace, "status", ""))
