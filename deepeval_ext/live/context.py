"""Where the running code is: in which run, test, batch, case, measurement and call of a judge."""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from itertools import count
from typing import Any, TypeVar

from deepeval_ext.calls.caller import Caller
from deepeval_ext.calls.run_calls import RunCalls
from deepeval_ext.calls.tally import JudgeCall
from deepeval_ext.metrics.findings import Findings
from deepeval_ext.results.secrets import Secrets
from deepeval_ext.stock import AnyMetric, ApiCase
from deepeval_ext.storage.recorder import Recorder

State = TypeVar("State")

_case_numbers = count()


class _Scope:
    def __init__(self) -> None:
        self._states: dict[Any, Any] = {}

    def state(self, kind: Callable[[], State]) -> State:
        """A feature's own object for this scope. It is made on first use, and dropped when the scope ends."""
        found: State = self._states[kind] if kind in self._states else self._states.setdefault(kind, kind())
        return found


class LiveRun(_Scope):
    """What becomes one run file: a pytest invocation, or an `evaluate()` outside pytest."""

    def __init__(self, recorder: Recorder, run_calls: RunCalls, parent: "LiveRun | None" = None) -> None:
        super().__init__()
        self.recorder = recorder
        self.run_calls = run_calls
        self.parent = parent
        """For an `evaluate()` that names a results folder of its own, the pytest run that it is also part of."""

    @property
    def recorders(self) -> list[Recorder]:
        return [self.recorder, *(self.parent.recorders if self.parent else ())]


class Attempt(_Scope):
    """One try of a pytest test."""

    def __init__(self, item: Any, plugin: Any) -> None:
        super().__init__()
        self.item = item
        self.plugin = plugin
        self.id = f"{time.time_ns()}-{uuid.uuid4().hex[:8]}"
        """Sorts by time."""
        self.cleanups = ExitStack()
        """Of a test in a thread, run when its body ends."""


concurrent_attempt: ContextVar[Attempt | None] = ContextVar("deepeval_ext_attempt", default=None)
"""Set in the thread of a test marked `concurrent`, which need not be the test that pytest is at."""


class Batch(_Scope):
    """One call of `evaluate`, `assert_test` or `evals_iterator`: the same metrics on each of its cases."""

    def __init__(self, run: LiveRun | None, *, is_assertion: bool = False) -> None:
        super().__init__()
        self.run = run
        """None if nothing is being recorded."""
        self.is_assertion = is_assertion
        self.secrets = Secrets.of_environment()
        self.metrics: list[AnyMetric] | None = None
        """Known once DeepEval's executor has them."""
        self.has_conversations = False
        self.open_cases: dict[LiveCase, None] = {}
        self.is_stopping = False
        """It has raised, and its remaining cases are being cancelled."""
        self.is_open = True

    def close(self) -> None:
        # A finished asyncio task, or a thread, may keep its context and so this object.
        self.is_open, self.metrics = False, None
        self._states.clear()


class LiveCase(_Scope):
    """One test case, from when DeepEval starts its result until that is handed in."""

    def __init__(self, batch: Batch, test_case: Any, api_case: ApiCase) -> None:
        super().__init__()
        self.batch = batch
        self.test_case = test_case
        self.api_case = api_case
        self.number = next(_case_numbers)
        self.secrets = Secrets(batch.secrets)
        self.abandoned_for: BaseException | None = None
        """Why DeepEval walked away from the thread that measures this case."""
        self.is_open = True

    def close(self) -> None:
        self.is_open = False
        self.batch.open_cases.pop(self, None)
        del self.test_case, self.api_case
        self._states.clear()


class Measurement(_Scope):
    """One call of a metric's `measure` or `a_measure`."""

    def __init__(self, metric: AnyMetric, test_case: Any, *, is_async: bool = False) -> None:
        super().__init__()
        self.metric = metric
        self.test_case = test_case
        self.is_async = is_async
        scope = _scope.get()
        self.outer = scope if isinstance(scope, Measurement) and not scope.is_finished else None
        """The measurement of the metric that holds this one."""
        self.outer_judge_call = judge_call.get()
        self.case: LiveCase | None = enclosing_case()
        self.batch: Batch | None = current_batch()
        self.caller: Caller | None = None
        """Made when it first asks a judge."""
        self.notes: dict[str, Any] = {}
        """Keys that a patch adds to the result's `extra`."""
        self.error: BaseException | None = None
        self.findings: Findings | None = None
        self.is_finished: bool = False

    @property
    def calls(self) -> list[JudgeCall]:
        return self.caller.calls if self.caller else []


Scope = Batch | LiveCase | Measurement | None
_scope: ContextVar[Scope] = ContextVar("deepeval_ext", default=None)
judge_call: ContextVar[Caller | None] = ContextVar("deepeval_ext_judge_call", default=None)
"""Set in code that asks a judge and is no measurement, such as one call of a `LangChainModel`."""


def enter(scope: Scope) -> None:
    _scope.set(scope)


@contextmanager
def inside(scope: Scope) -> Iterator[None]:
    outer = _scope.get()
    _scope.set(scope)
    try:
        yield
    finally:
        _scope.set(outer)  # not by token: a generator may be closed from another context than the one it began in


def current_measurement() -> Measurement | None:
    scope = _scope.get()
    return scope if isinstance(scope, Measurement) else None


def enclosing_case() -> LiveCase | None:
    """The case that this code was started for, though it may have been handed in since."""
    scope = _scope.get()
    return scope.case if isinstance(scope, Measurement) else scope if isinstance(scope, LiveCase) else None


def current_case() -> LiveCase | None:
    case = enclosing_case()
    return case if case and case.is_open else None


def current_batch() -> Batch | None:
    scope = _scope.get()
    batch = scope if scope is None or isinstance(scope, Batch) else scope.batch
    return batch if batch and batch.is_open else None
