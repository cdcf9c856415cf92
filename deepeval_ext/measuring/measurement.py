"""One call of a metric's `measure` or `a_measure`: a clean start, and a record of how it ended."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from deepeval_ext.measuring import usage
from deepeval_ext.measuring.findings import Findings, apply_usage
from deepeval_ext.measuring.objects import attributes, put
from deepeval_ext.measuring.record import RESULTS, record_of
from deepeval_ext.measuring.scopes import blueprint_of, current_attempt, current_batch, current_case, origin_of, setting

guards: list[Callable[[Any, Any], None]] = []
"""Each is called with the metric and the test case before a measurement starts, and may raise."""

_current: ContextVar["Measurement | None"] = ContextVar("deepeval_ext.measurement", default=None)


class Abandoned(BaseException):
    """Ends a thread that outlived its case, before it can touch the next one. No `except Exception` stops it."""


class Measurement:
    def __init__(self, metric: Any, test_case: Any, is_async: bool) -> None:
        self.metric = metric
        self.test_case = test_case
        self.is_async = is_async
        self.case = current_case()
        self.attempt = current_attempt.get()
        self.calls: list[usage.JudgeCall] = []
        self.finished = False
        self.error: BaseException | None = None
        self.findings: Findings | None = None

    @property
    def abandoned_for(self) -> BaseException | None:
        return self.attempt.abandoned_for if self.attempt else None


def measure(function: Callable[..., Any], metric: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    __tracebackhide__ = True
    running, batch = record_of(metric).running, current_batch.get()
    if running and running.abandoned_for and running.attempt is not current_attempt.get():
        return _measure_on_a_copy(metric, args, kwargs, show_results=True)
    if batch and id(metric) in batch.in_use_elsewhere:
        return _measure_on_a_copy(metric, args, kwargs, show_results=False)
    with _measuring(metric, args, kwargs, is_async=False):
        return function(metric, *args, **kwargs)


async def a_measure(function: Callable[..., Any], metric: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    __tracebackhide__ = True
    with _measuring(metric, args, kwargs, is_async=True):
        return await function(metric, *args, **kwargs)


def _measure_on_a_copy(metric: Any, args: tuple[Any, ...], kwargs: dict[str, Any], show_results: bool) -> Any:
    """Another thread, timed out or of another run, writes to the user's object, so this case gets its own."""
    copy, case = blueprint_of(metric).build(), current_case()
    put(copy, "async_mode", metric.async_mode)
    if case:
        case.stand_ins[id(copy)] = metric
    try:
        return copy.measure(*args, **kwargs)
    finally:
        attempt = current_attempt.get()
        if show_results and not (attempt and attempt.abandoned_for):
            for name in RESULTS & attributes(copy).keys():
                put(metric, name, attributes(copy)[name])


@contextmanager
def _measuring(metric: Any, args: tuple[Any, ...], kwargs: dict[str, Any], is_async: bool) -> Iterator[None]:
    __tracebackhide__ = True
    record = record_of(metric)
    if running := record.running:  # `a_measure` calls `measure`, perhaps in another thread, or `super().measure`
        with setting(_current, running), usage.collecting(running.calls):
            yield
        return
    measurement = Measurement(metric, args[0] if args else kwargs.get("test_case"), is_async)
    if measurement.abandoned_for:
        raise Abandoned
    for guard in guards:
        guard(metric, measurement.test_case)
    outer, case = _current.get(), measurement.case
    if outer and outer.case is case:
        case = None  # a metric inside a metric is not one of the case's results
    if case:
        case.unreported[id(case.stand_ins.get(id(metric), metric))] = measurement
    with record.measuring(metric):
        record.clear_results(metric)
        before = attributes(metric)
        record.running = record.last = measurement
        try:
            with setting(_current, measurement), usage.collecting(measurement.calls):
                yield
        except BaseException as error:
            measurement.error = error
            raise
        finally:
            record.running = None
            if measurement.abandoned_for:
                record.clear_results(metric)
                raise Abandoned
            apply_usage(metric, measurement.calls)
            measurement.findings = Findings(metric, before, measurement.calls, failed=measurement.error is not None)
            measurement.finished = True
            if case:
                case.any_answer |= isinstance(measurement.error, Exception | None)
                measurement.findings.snapshot(origin_of(metric), case.secrets)
