"""Which batch, case and timed attempt the running code belongs to."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any

from deepeval_ext.measuring.blueprint import Blueprint
from deepeval_ext.measuring.record import RUN_MODES, record_of
from deepeval_ext.results.secrets import Secrets, environment_secrets

if TYPE_CHECKING:
    from deepeval_ext.measuring.measurement import Measurement

_case_numbers = count()
_claiming = threading.Lock()

stopping_threads: set[int] = set()
"""Those that are cancelling what is left of a run that raised."""


class Batch:
    """One call of an executor: the same metrics, as they were configured when it began, on each of its cases."""

    def __init__(self, metrics: list[Any], on_copies: bool) -> None:
        self.metrics = metrics
        self.on_copies = on_copies
        self.blueprints = {id(metric): Blueprint(metric) for metric in metrics} if not on_copies else {}
        self.in_use_elsewhere = set() if on_copies else {id(m) for m in metrics if record_of(m).is_measuring}
        """The IDs of the metrics that a run in another thread is measuring with."""
        self.environment_secrets = environment_secrets()
        self._ids = set(map(id, metrics))

    def blueprint(self, metric: Any) -> Blueprint:
        if id(metric) not in self._ids:
            return Blueprint(metric)
        if id(metric) not in self.blueprints:  # on first use, which is after the executor has set `verbose_mode`
            self.blueprints[id(metric)] = Blueprint(metric)
        return self.blueprints[id(metric)]


class Case:
    """One test case, from when DeepEval starts its result until that is handed in."""

    def __init__(self, test_case: Any, api_case: Any) -> None:
        self.test_case = test_case
        self.api_case = api_case
        self.number = next(_case_numbers)
        self.unreported: dict[int, Measurement] = {}
        """By the ID of the metric: measurements that have not been made into a result."""
        self.stand_ins: dict[int, Any] = {}
        """By the ID of a copy, the user's metric that it measures for."""
        self.classifications: list[Any] = []
        self.any_answer = False
        """A metric returned or raised of its own accord."""
        self.cut_short = False
        """A measurement raised or ran out of time, so the metrics after it may not have run."""
        self.is_open = True

    @property
    def is_dropped(self) -> bool:
        """Cut off, as its run stopped for another reason, before any metric had an answer."""
        stopping = threading.get_ident() in stopping_threads or isinstance(sys.exc_info()[1], KeyboardInterrupt)
        return stopping and not self.any_answer

    @cached_property
    def secrets(self) -> Secrets:
        batch = current_batch.get()
        return Secrets(batch.environment_secrets if batch else environment_secrets())

    def close(self) -> None:
        # A finished asyncio task keeps its context, and so this object, until the whole batch ends.
        self.is_open = False
        self.test_case = self.api_case = None
        self.unreported, self.stand_ins, self.classifications = {}, {}, []


class Attempt:
    """A case that runs in a thread of its own, which DeepEval walks away from when its time is up."""

    abandoned_for: BaseException | None = None


current_batch: ContextVar[Batch | None] = ContextVar("deepeval_ext.batch", default=None)
current_attempt: ContextVar[Attempt | None] = ContextVar("deepeval_ext.attempt", default=None)
_current_case: ContextVar[Case | None] = ContextVar("deepeval_ext.case", default=None)


@contextmanager
def setting(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@contextmanager
def batch_of(metrics: list[Any], on_copies: bool) -> Iterator[None]:
    with ExitStack() as held:
        with _claiming:
            held.enter_context(setting(current_batch, Batch(metrics, on_copies)))
            for metric in () if on_copies else metrics:
                held.enter_context(record_of(metric).measuring(metric))
        with setting(_current_case, None):
            yield


def open_case(test_case: Any, api_case: Any) -> None:
    _current_case.set(Case(test_case, api_case))
    batch = current_batch.get()
    for metric in batch.metrics if batch and not batch.on_copies else ():
        is_mocked = "measure" in vars(metric) or hasattr(metric.measure, "mock_calls")  # its results are set by hand
        if batch and id(metric) not in batch.in_use_elsewhere and not is_mocked:
            record_of(metric).clear_results(metric)


def resuming(case: Case) -> Any:
    return setting(_current_case, case)


def current_case() -> Case | None:
    case = _current_case.get()
    return case if case and case.is_open else None


def blueprint_of(metric: Any) -> Blueprint:
    """How to copy `metric` as it is now."""
    batch = current_batch.get()
    return batch.blueprint(metric) if batch else Blueprint(metric)


def origin_of(metric: Any) -> Blueprint:
    """The configuration that `metric` measures with, shared by all the copies that are still as they were built."""
    record = record_of(metric)
    is_as_built = record.origin and record.edited - RUN_MODES <= record.origin.edited
    return record.origin if record.origin and is_as_built else blueprint_of(metric)
