"""Where the running code is: in which run, batch, case, measurement and call of a judge. Each holds its parent."""

import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from itertools import count
from typing import Any

from deepeval_ext.live.judging import Judging
from deepeval_ext.metrics.configuration import RUN_MODES, Configuration
from deepeval_ext.metrics.copier import Copier
from deepeval_ext.metrics.findings import Findings
from deepeval_ext.metrics.record import configuration_of, record_of
from deepeval_ext.metrics.usage import JudgeCall
from deepeval_ext.results.secrets import Secrets
from deepeval_ext.stock import AnyMetric, ApiCase
from deepeval_ext.storage.journal import ledger_of
from deepeval_ext.storage.recorder import Recorder

_case_numbers = count()
_stray_questions = 0
"""How many were asked outside any measurement, as from a thread that a metric started without its context."""


class Run:
    """What becomes one run file: a pytest invocation, or an `evaluate()` outside pytest."""

    def __init__(self, recorder: Recorder, parent: "Run | None" = None, *, has_workers: bool = False) -> None:
        self.recorder = recorder
        home = None if recorder.destination.read_only else recorder.destination.home
        ledger = ledger_of(home.journals, recorder.run_id) if home and has_workers else None
        self.judging: Judging = parent.judging if parent else Judging(home, ledger)
        self.parent = parent
        """For an `evaluate()` that names a results folder of its own, the pytest run that it is also part of."""
        self.fields: dict[str, Any] = {}
        """What was set on DeepEval's global test run, such as logged hyperparameters."""
        self.fields_left_behind: dict[str, Any] = {}
        """What the last `evaluate()` left there, which is that batch's and not the run's."""

    @property
    def recorders(self) -> list[Recorder]:
        return [self.recorder, *(self.parent.recorders if self.parent else ())]


class Batch:
    """One call of `evaluate`, `assert_test` or `evals_iterator`: the same metrics on each of its cases."""

    def __init__(self, run: Run | None, *, is_assertion: bool = False) -> None:
        self.run = run
        """None if nothing is being recorded."""
        self.is_assertion = is_assertion
        self.owns_run = False
        """The run ends when the batch does."""
        self.source: str | None = None
        """For a batch with a DeepEval test run to itself, its name in the journal."""
        self.manager_state: dict[str, Any] | None = None
        """The attributes of `global_test_run_manager` for such a batch."""
        self.hyperparameters: dict[str, Any] = {}
        self.secrets = Secrets.of_environment()
        self.masked: dict[str, str] = {}
        """Each text that was saved with a secret masked, so that it can be printed the same way."""
        self.metrics: list[AnyMetric] | None = None
        """Known once DeepEval's executor has them."""
        self.has_conversations = False
        self.traces: dict[str, Any] = {}
        """By their IDs, the app's own traces whose cases have yet to begin."""
        self.own_objects: list[AnyMetric] = []
        """In a sync run, the user's metrics that it measures on: all that no other thread's run is using."""
        self.cache: Any = None
        self.cache_switches: tuple[bool, bool] | None = None
        """`use_cache` and `write_cache`, if its caller set them."""
        self.seconds_excused = 0.0
        """How long its judges have kept it waiting for their quota. That is not part of any case's timeout."""
        self._excused_until = 0.0
        self._excusing = threading.Lock()
        self.open_cases: dict[Case, None] = {}
        self.has_cases = False
        self.seconds_blocked = defaultdict[str, float](float)
        """By the name of a metric's class, how long its `a_measure` kept the event loop waiting."""
        self.is_stopping = False
        """It has raised, and its remaining cases are being cancelled."""
        self.is_over = False
        self._copiers: dict[int, Copier] = {}

    @cached_property
    def judging(self) -> Judging:
        return self.run.judging if self.run else Judging()

    def copier(self, metric: AnyMetric) -> Copier:
        """The batch's own metrics are read once, when they are first needed."""
        if id(metric) in self._copiers:
            return self._copiers[id(metric)]
        copier = Copier(configuration_of(metric))
        if any(metric is each for each in self.metrics or ()):
            self._copiers[id(metric)] = copier
        return copier

    def excuse(self, since: float) -> None:
        """Note a wait that lasted until now. Waits that overlap count once."""
        with self._excusing:
            now = time.monotonic()
            self.seconds_excused += now - max(since, self._excused_until)
            self._excused_until = now

    def close(self) -> None:
        # A finished asyncio task, or a thread, may keep its context and so this object.
        self.is_over = True
        self.metrics, self.own_objects, self._copiers, self.cache = None, [], {}, None


class Case:
    """One test case, from when DeepEval starts its result until that is handed in."""

    def __init__(self, batch: Batch, test_case: Any, api_case: ApiCase) -> None:
        self.batch = batch
        self.test_case = test_case
        self.api_case = api_case
        self.number = next(_case_numbers)
        self.secrets = Secrets(batch.secrets)
        self.unreported: dict[int, Measurement] = {}
        """By the ID of the metric, the measurements that have not been made into a result."""
        self.stand_ins: dict[int, AnyMetric] = {}
        """By the ID of a copy, the user's metric that it measures for."""
        self.classifications: list[Any] = []
        self.trace: Any = batch.traces.pop(getattr(getattr(api_case, "trace", None), "uuid", ""), None)
        self.spans: list[Any] = []
        """The spans of its trace that DeepEval has come to."""
        self.is_listing_a_span = False
        """DeepEval is making results of a span's metrics, which it does before it measures them."""
        self.cache_entries: Any = None
        self.replies: list[Any] = []
        """Those of each of its measurements that asked a judge."""
        self.sound_replies: list[Any] = []
        """Those that are to be stored when it ends."""
        self.sample_numbers: dict[str, int] = {}
        """Its place among the run's like cases, for each question that a measurement began with."""
        self.any_answer = False
        """A metric returned or raised of its own accord, or a judge was paid."""
        self.cut_short = False
        """A measurement raised or ran out of time, so the metrics after it may not have run."""
        self.abandoned_for: BaseException | None = None
        """Why DeepEval walked away from the thread that measures this case."""
        self.is_open = True

    @property
    def is_dropped(self) -> bool:
        """Cut off, as its batch stopped for another reason, before any metric had an answer."""
        return not self.any_answer and (self.batch.is_stopping or isinstance(sys.exc_info()[1], KeyboardInterrupt))

    def close(self) -> None:
        self.is_open = False
        self.batch.open_cases.pop(self, None)
        del self.test_case, self.api_case, self.trace
        self.unreported, self.stand_ins, self.classifications, self.spans = {}, {}, [], []
        self.replies, self.sound_replies = [], []


class Measurement:
    """One call of a metric's `measure` or `a_measure`."""

    def __init__(self, metric: AnyMetric, test_case: Any, *, is_async: bool = False) -> None:
        self.metric = metric
        self.test_case = test_case
        self.is_async = is_async
        scope = _place()
        self.outer = scope if isinstance(scope, Measurement) and not scope.is_finished else None
        """The measurement of the metric that holds this one."""
        self.case: Case | None = enclosing_case()
        self.batch: Batch | None = current_batch()
        self.calls: list[JudgeCall] = []
        self.notes: dict[str, Any] = {}
        """Keys that a patch adds to the result's `extra`."""
        self.error: BaseException | None = None
        self.findings: Findings | None = None
        self.is_finished: bool = False
        self.has_asked = False
        self.sent = self.replayed = 0
        """How many of its questions a judge answered, and how many the cache did."""
        self.replies: Any = None
        self.rubric: list[Any] | None = None
        """While a GEval has its steps written, the replies to that."""
        self._stray_questions = _stray_questions

    @property
    def may_have_asked(self) -> bool:
        return self.has_asked or self._stray_questions != _stray_questions

    def and_outer(self) -> Iterator["Measurement"]:
        yield self
        if self.outer:
            yield from self.outer.and_outer()


class Asking:
    """One call of a judge's `generate`, or of a method like it."""

    def __init__(self) -> None:
        self.outer = current_asking()
        """The call of the judge that passed its question on to this one."""
        self.place: Batch | Case | Measurement | None = _place()
        self.costs: list[float | None] = []
        """Of each request that was answered."""
        self.before_request: Callable[[], None] | None = None
        """Set while a `LangChainModel` sends. It raises if the request must not go out after all."""


Scope = Batch | Case | Measurement | Asking
_scope: ContextVar[Scope | None] = ContextVar("deepeval_ext", default=None)


def enter(scope: Scope | None) -> None:
    _scope.set(scope)


@contextmanager
def inside(scope: Scope | None) -> Iterator[None]:
    outer = _scope.get()
    _scope.set(scope)
    try:
        yield
    finally:
        _scope.set(outer)  # not by token: a generator may be closed from another context than the one it began in


def _place() -> Batch | Case | Measurement | None:
    scope = _scope.get()
    return scope.place if isinstance(scope, Asking) else scope


def current_asking() -> Asking | None:
    scope = _scope.get()
    return scope if isinstance(scope, Asking) else None


def note_stray_question() -> None:
    global _stray_questions
    _stray_questions += 1


def current_measurement() -> Measurement | None:
    scope = _place()
    return scope if isinstance(scope, Measurement) else None


def enclosing_case() -> Case | None:
    """The case that this code was started for, though it may have been handed in since."""
    scope = _place()
    return scope.case if isinstance(scope, Measurement) else scope if isinstance(scope, Case) else None


def current_case() -> Case | None:
    case = enclosing_case()
    return case if case and case.is_open else None


def current_batch() -> Batch | None:
    scope = _place()
    batch = scope if scope is None or isinstance(scope, Batch) else scope.batch
    return batch if batch and not batch.is_over else None


def report(call: JudgeCall) -> None:
    """Credit a judge's call to the metric that is measuring, and to the metrics that hold it."""
    measurement = current_measurement()
    if measurement and measurement.case and call.reply is not None:
        measurement.case.any_answer = True
    while measurement:
        measurement.calls.append(call)
        measurement = measurement.outer


def copier_of(metric: AnyMetric) -> Copier:
    batch = current_batch()
    return batch.copier(metric) if batch else Copier(configuration_of(metric))


def configuration_behind(metric: AnyMetric) -> Configuration:
    """What `metric` measures with. The copies that are still as they were built share their original's."""
    record = record_of(metric)
    if record.origin and record.edited - RUN_MODES <= record.origin.edited:
        return record.origin
    return copier_of(metric).configuration
