"""DeepEval reads a result off the metric object, whatever happened to the measurement.

So a case that raised, timed out or was never reached is saved with what the object held from the case before, often
a pass. This patch follows each metric from its constructor through each measurement: results are cleared before a
measurement, and one that did not end well is an error. The other patches build on what it records.
"""

from contextlib import ExitStack
from contextvars import ContextVar
from typing import Any

import wrapt

from deepeval_ext.measuring import instrument
from deepeval_ext.measuring.objects import is_metric, metric_bases
from deepeval_ext.measuring.record import record_of
from deepeval_ext.measuring.scopes import Case, batch_of, current_case, open_case, setting
from deepeval_ext.patching import Args, Kwargs, Patch, Seam, Unavailable, argument, find

BASES = ("BaseMetric", "BaseConversationalMetric", "BaseMultimodalMetric")
NOT_MEASURED = "Not measured: the case ended before this metric ran."

_watched: set[type] = set()
_before_measuring = ContextVar("deepeval_ext.before_measuring", default=False)


def _watch_construction(base: type) -> None:
    # `__init_subclass__` would run before `@dataclass` has written an `__init__`.
    def __new__(cls: Any, /, *args: Any, **kwargs: Any) -> Any:
        create = super(base, cls).__new__  # type: ignore[arg-type]
        if (args or kwargs) and cls.__init__ is object.__init__ and cls.__new__ is __new__ and create is object.__new__:
            raise TypeError(f"{cls.__name__}() takes no arguments")
        metric = create(cls) if create is object.__new__ else create(cls, *args, **kwargs)
        if is_metric(metric):
            instrument.instrument(cls)
        return metric

    # Deleting a `__new__` leaves the class unable to take arguments, so this one stays after `revert()`, inert.
    if base not in _watched:
        _watched.add(base)
        base.__new__ = staticmethod(__new__)  # type: ignore[method-assign]


def _setup(undo: ExitStack) -> None:
    bases = [base for name in BASES if (base := find(name, "metrics"))]
    if not bases or not all(hasattr(base, "a_measure") for base in bases):
        raise Unavailable("it has no BaseMetric with an a_measure")
    undo.callback(instrument.remove_all)
    undo.callback(metric_bases.clear)
    metric_bases.extend(bases)
    for base in bases:
        _watch_construction(base)


def _metrics(wrapped: Any, args: Args, kwargs: Kwargs) -> list[Any]:
    metrics = [metric for metric in argument(wrapped, args, kwargs, "metrics") or () if is_metric(metric)]
    for metric in metrics:
        instrument.instrument(type(metric))  # it may have been built before the import
    return metrics


def _execute(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    __tracebackhide__ = True
    with batch_of(_metrics(wrapped, args, kwargs), on_copies=False):
        return wrapped(*args, **kwargs)


async def _a_execute(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    __tracebackhide__ = True
    with batch_of(_metrics(wrapped, args, kwargs), on_copies=True):
        return await wrapped(*args, **kwargs)


def _open_case(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    api_case = wrapped(*args, **kwargs)
    if not argument(wrapped, args, kwargs, "conversational_instance_id"):  # before 3.0, each turn is a case too
        open_case(argument(wrapped, args, kwargs, "test_case"), api_case)
    return api_case


def _close_case(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    if case := current_case():
        case.close()
    return wrapped(*args, **kwargs)


def _convert_span(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    """DeepEval fills a span with its metrics' results before it measures them, and leaves those if the span failed."""
    if not (case := current_case()):
        return wrapped(*args, **kwargs)
    for metric in filter(is_metric, argument(wrapped, args, kwargs, "span").metrics or ()):
        instrument.instrument(type(metric))
        case.unreported.pop(id(metric), None)
    with setting(_before_measuring, True):
        return wrapped(*args, **kwargs)


class _Errored(wrapt.ObjectProxy):  # type: ignore[type-arg]
    """A metric as an error, without asking its `is_successful` about a score that it does not have."""

    def __init__(self, metric: Any, error: str) -> None:
        super().__init__(metric)
        self._self_error = error

    @property
    def error(self) -> str:
        return self._self_error

    def is_successful(self) -> bool | None:
        return None if self.threshold is None else False


def _create_metric_data(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    metric, case = argument(wrapped, args, kwargs, "metric"), current_case()
    return wrapped(_as_measured(metric, case)) if case else wrapped(*args, **kwargs)


def _as_measured(metric: Any, case: Case) -> Any:
    measurement = case.unreported.pop(id(metric), None)
    if measurement is None:
        if _before_measuring.get():
            return _Errored(metric, NOT_MEASURED)
        # A score may also come from the cache, or from a request that DeepEval batched.
        is_untouched = metric.score is None or (case.cut_short and record_of(metric).has_no_score_yet(metric))
        if metric.error is not None or is_untouched:
            return _Errored(metric, metric.error or NOT_MEASURED)
        return metric
    cause = measurement.error or measurement.abandoned_for
    if cause is None and measurement.finished:
        measured = measurement.metric
        return measured if measured.error is None else _Errored(measured, measured.error)
    case.cut_short = True
    described = f"{type(cause).__name__}: {cause}".removesuffix(": ") if cause else "Stopped while measuring."
    return _Errored(measurement.metric, (measurement.finished and metric.error) or described)


PATCH = Patch(
    name="measurements",
    purpose="A result is its own case's; a measurement that raised or never ended is an error",
    seams=(
        Seam("execute_test_cases", _execute, takes=("metrics",)),
        Seam("a_execute_test_cases", _a_execute, takes=("metrics",)),
        Seam("create_api_test_case", _open_case, takes=("test_case",), within="evaluate"),
        Seam("create_metric_data", _create_metric_data, takes=("metric",)),
        Seam("TestRunManager.update_test_run", _close_case),
        Seam("TraceManager._convert_span_to_api_span", _convert_span, takes=("span",), optional=True),
    ),
    setup=_setup,
    alters=("BaseMetric.__new__",),
    required=True,
)
