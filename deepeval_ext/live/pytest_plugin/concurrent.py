"""`@pytest.mark.concurrent(20)`: the parametrised cases of one test function run in threads.

pytest still sets up, calls and reports one test at a time. When it calls one, the bodies of the cases that follow are
started too, with the same fixtures, and each of their calls then only waits for its own body.
"""

import inspect
import os
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import partial
from itertools import islice
from typing import Any

import pytest

from deepeval_ext.live.context import Attempt, concurrent_attempt
from deepeval_ext.live.pytest_plugin import items
from deepeval_ext.live.pytest_plugin.threads import Body, Threads
from deepeval_ext.live.runs.lifecycle import current_run_calls
from deepeval_ext.notices import warn_once
from deepeval_ext.stock import is_deepevals

_SECONDS_WORTH_A_WARNING = 60


class Concurrent:
    def __init__(self, plugin: Any, distribution: str) -> None:
        """`distribution` is xdist's `--dist`, in a worker, and else "no"."""
        self.threads = Threads()
        self._plugin = plugin
        self._distribution = distribution
        self._process = os.getpid()
        self._ahead: dict[pytest.Item, tuple[Attempt, Body]] = {}
        """The tests that are queued, running or done, and that pytest has yet to come to."""
        # The rest is about the test that pytest is at.
        self._next_item: pytest.Item | None = None
        self._body: Body | None = None
        self._own_fixtures: list[Any] = []
        self._context = copy_context()

    def pytest_runtest_protocol(self, nextitem: pytest.Item | None) -> None:
        self._next_item = nextitem

    def begin_attempt(self, item: pytest.Item) -> Attempt:
        attempt, self._body = self._ahead.pop(item, None) or (Attempt(item, self._plugin), None)
        self._own_fixtures = []
        return attempt

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        __tracebackhide__ = True
        yield
        self.threads.limit = _limit(item)
        self._context = copy_context()  # with what the fixtures set, and before DeepEval opens this test's span

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: pytest.FixtureRequest) -> None:
        if isinstance(request.node, pytest.Item):
            self._own_fixtures.append(fixturedef)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> Generator[None, Any, Any]:
        __tracebackhide__ = True
        function = pyfuncitem.obj
        if self._runs_in_a_thread(pyfuncitem):
            pyfuncitem.obj = partial(self._call, pyfuncitem, function)
        try:
            return (yield)
        finally:
            pyfuncitem.obj = function

    def _runs_in_a_thread(self, item: pytest.Function) -> bool:
        if self._body:
            return True
        following = next(self._following(item), None) if self.threads.limit > 1 else None
        if not (following or self._ahead):
            return False
        function = (following or item).obj  # by now, a plugin may have made the item's own sync
        if obstacle := self._obstacle(item, function):
            warn_once(f"Tests marked concurrent ran one at a time, because {obstacle}")
            self.threads.finish()
        return not obstacle

    def _obstacle(self, item: pytest.Function, function: Any) -> str | None:
        if inspect.iscoroutinefunction(function):
            return "they are async"
        if fixture := next((each for each in self._own_fixtures if not _is_parameter(each, item)), None):
            return f'they use the function-scoped fixture "{fixture.argname}" of {fixture.func.__module__}'
        if "request" in inspect.signature(function).parameters:
            return 'they use the function-scoped fixture "request" of pytest'
        if item.config.getoption("usepdb", False) or item.config.getoption("trace", False):
            return "the debugger is on"
        return "each has a process to itself" if os.getpid() != self._process else None

    def _call(self, item: pytest.Function, function: Any, /, **arguments: Any) -> Any:
        """Stands in for the test function."""
        __tracebackhide__ = True
        # If a failure may end the run, no test starts before all but `limit` of those before it are reported.
        may_stop = item.config.getoption("maxfail") or item.config.getoption("stepwise", False)
        most = self.threads.limit - 1 if may_stop else None
        has_new_ones = may_stop or not self._body or self._next_item not in self._ahead
        own, later = {fixture.argname for fixture in self._own_fixtures} & arguments.keys(), []
        self._body = self._body or self._new_body(self._plugin.attempt_of_pytest, partial(function, **arguments))
        for other in islice(self._following(item), most) if has_new_ones else ():
            if other not in self._ahead:
                its_arguments = arguments | {name: other.callspec.params[name] for name in own}
                attempt = Attempt(other, self._plugin)
                later.append(self._new_body(attempt, partial(other.obj, **its_arguments)))
                self._ahead[other] = attempt, later[-1]
        return self.threads.run(self._body, later)

    def _new_body(self, attempt: Attempt, function: Any) -> Body:
        return Body(partial(self._context.copy().run, _call_as, attempt, function))

    def _following(self, item: pytest.Function) -> Iterator[pytest.Function]:
        """The next cases of the same function that pytest is sure to call, with the fixtures that are set up now."""
        wider = set(item.fixturenames) - {fixture.argname for fixture in self._own_fixtures}
        shared = {name: value for name, value in items.params_of(item).items() if name in wider}
        for other in islice(item.session.items, items.position_of(item) + 1, None):
            if not (isinstance(other, pytest.Function) and items.function_of(other) == items.function_of(item)):
                return
            if any(items.params_of(other).get(name) is not value for name, value in shared.items()):
                return
            if _deciding_marks(other) == _deciding_marks(item):
                if other is not self._next_item and not self._are_sent_to_one_worker(item, other):
                    return warn_once("xdist kept tests marked concurrent to two at once. Pass --dist loadfile")
                yield other

    def _are_sent_to_one_worker(self, item: pytest.Item, other: pytest.Item) -> bool:
        if self._distribution == "loadgroup":
            return item.get_closest_marker("xdist_group") is not None
        if self._distribution == "loadscope":  # which cuts a test's ID at its last "::"
            return "::" not in item.name + other.name
        return self._distribution in ("no", "each", "loadfile")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        """Count how long the tests that could be marked, and are not, wait for a judge."""
        __tracebackhide__ = True
        run_calls = current_run_calls()
        before, started_at = run_calls.tally["seconds"], time.monotonic()
        try:
            yield
        finally:
            if items.params_of(item) and not item.get_closest_marker("concurrent"):
                waited = min(run_calls.tally["seconds"] - before, time.monotonic() - started_at)  # requests may overlap
                run_calls.count(secondsOneAtATime=waited)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.when == "call" and self._body:
            report.duration = self._body.seconds or report.duration
        return report

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_teardown(self, item: pytest.Item, nextitem: pytest.Item | None) -> Generator[None, None, None]:
        __tracebackhide__ = True
        if not (nextitem and self._ahead):
            self.threads.finish()  # before their fixtures are torn down
        yield
        if self._ahead:  # pytest has just deleted this, which raises KeyError in a thread that is copying `os.environ`
            os.environ["PYTEST_CURRENT_TEST"] = ""

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, exitstatus: int) -> None:
        if exitstatus != pytest.ExitCode.INTERRUPTED:
            with suppress(KeyboardInterrupt):  # the run is yet to be saved
                self.threads.finish()
        self.threads.close()


def suggest_the_mark(tally: Mapping[str, float]) -> None:
    if (seconds := tally.get("secondsOneAtATime", 0)) > _SECONDS_WORTH_A_WARNING:
        advice = "@pytest.mark.concurrent(20) has a test's cases wait together, if they are safe in threads"
        warn_once(f"Tests waited {seconds:,.0f} s for a judge, one at a time. {advice}")


def _limit(item: pytest.Item) -> int:
    if not (mark := item.get_closest_marker("concurrent")):
        return 1
    if mark.kwargs or len(mark.args) != 1 or type(mark.args[0]) is not int or mark.args[0] < 1:
        given = ", ".join([*map(repr, mark.args), *(f"{name}={value!r}" for name, value in mark.kwargs.items())])
        wanted = "the number of tests to run at once, 1 or more, as in concurrent(20)"
        pytest.fail(f"@pytest.mark.concurrent({given}) must be given {wanted}", pytrace=False)
    return mark.args[0]


def _is_parameter(fixture: Any, item: pytest.Function) -> bool:
    """pytest passes each parameter through a fixture that it makes up."""
    return fixture.argname in item.callspec.params and fixture.func.__module__.startswith("_pytest.")


def _deciding_marks(item: pytest.Item) -> list[pytest.Mark]:
    """Any mark may be what pytest, a plugin or a conftest.py skips a test for, except an `xfail` that lets it run."""
    return [mark for mark in item.own_markers if not (mark.name == "xfail" and mark.kwargs.get("run", True))]


def _call_as(attempt: Attempt, function: Any) -> Any:
    __tracebackhide__ = True
    concurrent_attempt.set(attempt)
    with attempt.cleanups as cleanups:
        for hook in attempt.item.config.hook.pytest_runtest_call.get_hookimpls():
            if hook.hookwrapper and is_deepevals(hook.function):  # under `deepeval test run`, it opens the test's span
                cleanups.enter_context(contextmanager(hook.function)(attempt.item))
        return function()
