"""The spans of all traces are measured at once, with the very metric objects that `@observe` was given.

Every span then reports whichever score was written last. Within a trace, though, each span waits for the one above it,
so a case takes as many times longer as its trace is deep. Here each span, and each trace, gets its own copies, and all
the spans of a trace are measured together.
"""

import asyncio
from contextvars import ContextVar
from typing import Any

from deepeval_ext.metrics.objects import is_metric
from deepeval_ext.metrics.record import record_of
from deepeval_ext.patching import Call, Parameter, Patch, Seam, Symbol

_COPY_METRICS = Symbol("copy_metrics", "metrics.utils")
_STOPS_AT = Symbol("_skip_metrics_for_error", "evaluate", since="3.9.7")

_started_above: ContextVar[tuple[asyncio.Future[None], ...]] = ContextVar("deepeval_ext.spans", default=())
"""The measuring of a span's trace and ancestors. DeepEval gives each child a task, which inherits this."""


async def _measure_trace(call: Call) -> None:
    trace = call["trace"]
    # DeepEval has copied those that were given to `evals_iterator`, and goes on to read those copies.
    trace.metrics = trace.metrics and [_copy(each) if _is_original(each) else each for each in trace.metrics]
    await _measure(call, goes_deeper=bool(trace.root_spans and _STOPS_AT.value) and not _STOPS_AT.value(trace=trace))


async def _measure_span(call: Call) -> None:
    span = call["span"]
    span.metrics = span.metrics and [_copy(each) if is_metric(each) else each for each in span.metrics]
    await _measure(call, bool(span.children and _STOPS_AT.value) and not _STOPS_AT.value(span, call["current_trace"]))


def _is_original(metric: Any) -> bool:
    return is_metric(metric) and not record_of(metric).is_copy


def _copy(metric: Any) -> Any:
    return _COPY_METRICS.value([metric])[0]


async def _measure(call: Call, goes_deeper: bool) -> None:
    """Where DeepEval's walk goes deeper, it is let go on at once. Where it ends, it waits for all on the way there."""
    if not (goes_deeper or _started_above.get()):
        await call.proceed()
        return
    started = (*_started_above.get(), asyncio.ensure_future(call.proceed()))
    if goes_deeper:
        _started_above.set(started)
        return
    for outcome in await asyncio.gather(*started, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome


_TAKES = ("span", Parameter("current_trace", since="3.9.7"))

PATCH = Patch(
    name="span_metrics",
    purpose="The spans of a trace are measured at the same time, and keep their own scores",
    seams=(
        Seam("a_execute_span_test_case", _measure_span, _TAKES, since="2.9.7", until="2.9.7", essential=True),
        Seam("_a_execute_span_test_case", _measure_span, _TAKES, since="3.9.7", essential=True),
        Seam("_a_execute_trace_test_case", _measure_trace, takes=("trace",), since="3.9.7"),
    ),
    uses=(_COPY_METRICS, _STOPS_AT),
    needs=("copying",),
)
