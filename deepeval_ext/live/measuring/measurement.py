"""One call of a metric's `measure` or `a_measure`: a clean start, and a record of how it ended."""

import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from deepeval_ext.errors import NoScoreError
from deepeval_ext.live import context
from deepeval_ext.live.context import LiveCase, Measurement
from deepeval_ext.live.measuring import judges, result_cache
from deepeval_ext.live.measuring.copies import copier_of, original_configuration
from deepeval_ext.live.measuring.outcomes import CaseProgress, usage_attributes
from deepeval_ext.metrics.configuration import RESULTS
from deepeval_ext.metrics.findings import Findings, evidence_of, params_of
from deepeval_ext.metrics.objects import attributes, put
from deepeval_ext.metrics.record import Record, record_of
from deepeval_ext.patching import is_applied
from deepeval_ext.stock import AnyMetric, Args, Kwargs

checks: list[Callable[[Measurement], None]] = []
"""Each is called once a metric has returned. It may add to the `notes`, or raise to make the result an error."""

_PRIVATE_KEYWORD = re.compile(r"\b(_show_indicator|_in_component|_log_metric_to_confident)\b|takes no keyword arg")


class Abandoned(BaseException):
    """Ends a thread that outlived its case, before it can touch the next one. No `except Exception` stops it."""


class _StandIns(dict[int, AnyMetric]):
    """By the ID of a copy, the user's metric that it measures for."""


def measure(function: Callable[..., Any], metric: AnyMetric, args: Args, kwargs: Kwargs) -> Any:
    __tracebackhide__ = True
    record = record_of(metric)
    if under_way := _under_way(record):
        with context.inside(under_way):
            return function(metric, *args, **kwargs)
    if (case := context.current_case()) and timed_out_measurements(record):
        return _measure_on_a_copy(case, metric, args, kwargs)
    with _measuring(Measurement(metric, args[0] if args else kwargs.get("test_case")), record) as is_cached:
        return metric.score if is_cached else function(metric, *args, **kwargs)


async def a_measure(function: Callable[..., Any], metric: AnyMetric, args: Args, kwargs: Kwargs) -> Any:
    __tracebackhide__ = True
    record = record_of(metric)
    if _under_way(record):
        return await function(metric, *args, **kwargs)
    measurement = Measurement(metric, args[0] if args else kwargs.get("test_case"), is_async=True)
    with _measuring(measurement, record) as is_cached:
        return metric.score if is_cached else await function(metric, *args, **kwargs)


def timed_out_measurements(record: Record) -> list[Measurement]:
    """Those whose threads still run on the metric."""
    return [each for each in record.running if each.case and each.case.abandoned_for]


def _under_way(record: Record) -> Measurement | None:
    """The measurement that this call is part of: `a_measure` calls `measure`, or `measure` its parent class's."""
    running: list[Measurement] = list(record.running)
    if not running:
        return None
    measurement = context.current_measurement()
    if not measurement and not context.current_batch():  # `run_in_executor` gives its thread no context
        return next((each for each in running if each.is_async and each.case), None)
    while measurement and measurement not in running:
        measurement = measurement.outer
    return measurement


def _measure_on_a_copy(case: LiveCase, metric: AnyMetric, args: Args, kwargs: Kwargs) -> Any:
    """The thread of a case that timed out still writes to the user's object, so this case gets its own."""
    copy = copier_of(metric).copy()
    put(copy, "async_mode", metric.async_mode)
    case.state(_StandIns)[id(copy)] = metric
    try:
        return copy.measure(*args, **kwargs)
    finally:
        if not case.abandoned_for:
            for name in RESULTS & attributes(copy).keys():
                put(metric, name, attributes(copy)[name])


@contextmanager
def _measuring(measurement: Measurement, record: Record) -> Iterator[bool]:
    """Gives whether the result is in the cache, so that the metric need not run."""
    __tracebackhide__ = True
    metric, case = measurement.metric, measurement.case
    if case and case.abandoned_for:
        raise Abandoned
    if case and isinstance(handling := sys.exc_info()[1], TypeError) and is_applied("type_errors"):
        first = case.state(CaseProgress).unreported.get(id(metric))
        if first and first.error is handling and not _PRIVATE_KEYWORD.search(str(handling)):
            raise handling  # DeepEval is calling the metric again, without keywords that were not the cause
    reports_to = case if case and case.is_open and not (measurement.outer and measurement.outer.case is case) else None
    if reports_to:
        users_metric = reports_to.state(_StandIns).get(id(metric), metric)
        reports_to.state(CaseProgress).unreported[id(users_metric)] = measurement
    record.has_overlapped |= bool(record.running)
    record.begin_use(metric)
    if not record.running and (reports_to or not record.has_overlapped):
        record.clear_results(metric)
    before, started_at = attributes(metric), time.monotonic()
    record.running.append(measurement)
    try:
        with judges.stopped_requests_as_errors(), context.inside(measurement):
            yield (is_cached := bool(reports_to and result_cache.load(measurement, reports_to)))
            for check in () if is_cached else checks:
                check(measurement)
        if measurement.caller:  # a metric may also report a failure in its `error`, without raising
            measurement.caller.end(ValueError() if metric.error else None)
        if time.monotonic() - started_at >= result_cache.SECONDS_WORTH_A_WARNING:
            result_cache.warn_if_slow_without_requests(measurement)
    except BaseException as error:
        if measurement.caller:
            measurement.caller.end(error)
        measurement.error = error if reports_to else None  # its traceback would keep the metric alive
        if not (isinstance(error, NoScoreError) and reports_to and not reports_to.batch.is_assertion):
            raise
        metric.error, metric.success = str(error), False  # as under `ignore_errors`: the batch goes on
    finally:
        record.running.remove(measurement)
        try:
            if case and case.abandoned_for:
                record.clear_results(metric)
                raise Abandoned
            _finish(measurement, record, reports_to, before)
        finally:
            record.end_use(metric)


def _finish(measurement: Measurement, record: Record, case: LiveCase | None, before: dict[str, Any]) -> None:
    metric = measurement.metric
    if measurement.calls:
        usage = usage_attributes(measurement)
        record.has_judges_name |= "evaluation_model" in usage
        for name, value in usage.items():
            put(metric, name, value)
    measurement.is_finished = True
    if case and case.is_open:
        case.state(CaseProgress).has_an_answer |= isinstance(measurement.error, Exception | None)
        params_of(original_configuration(metric), case.secrets)  # first, so that their secrets are known
        evidence = evidence_of(metric, before, failed=measurement.error is not None)
        measurement.findings = Findings(metric, {"evidence": evidence, **measurement.notes}, case.secrets)
