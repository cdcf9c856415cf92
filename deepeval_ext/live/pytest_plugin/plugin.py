"""One pytest invocation is one run. Every process journals its own tests; only the controller writes the file."""

import dataclasses
import re
import threading
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

from deepeval_ext.live.cases import crashed_app
from deepeval_ext.live.cases.crashed_app import ObservedCalls
from deepeval_ext.live.cases.saving import IS_A_RESULT
from deepeval_ext.live.context import Attempt, LiveRun, concurrent_attempt
from deepeval_ext.live.pytest_plugin import items
from deepeval_ext.live.pytest_plugin.concurrent import Concurrent, suggest_the_mark
from deepeval_ext.live.pytest_plugin.selection import selection_of
from deepeval_ext.live.runs import fields, lifecycle, manager
from deepeval_ext.live.runs.destinations import destination
from deepeval_ext.notices import take_warnings, terminals, warn_once
from deepeval_ext.patching import is_applied
from deepeval_ext.results.case import SavedCase
from deepeval_ext.results.secrets import Secrets
from deepeval_ext.stock import ApiCase
from deepeval_ext.storage.folders import DataFolder, SaveError
from deepeval_ext.storage.recorder import Recorder

_LONGEST_ERROR = 4000
_FRAME = re.compile(r"^(?!\.\.|/|\w:)(\S+\.py:\d+):(?: |$)", re.MULTILINE)
"""Where pytest's traceback names a file under the working directory."""
_CRASH = "deepeval_ext_crash"
"""An attribute of a failed report."""


@dataclasses.dataclass
class _SavedInAttempt:
    has_cases: bool = False
    cases_for_junit: list[SavedCase] = dataclasses.field(default_factory=list)


class Plugin:
    def __init__(self, invocation: Any) -> None:
        """`invocation` is the entry point's, which has followed the tests since before the package was imported."""
        self.directory = invocation.directory
        self.wants_cache: bool = invocation.config.getoption("eval_cache")
        self._invocation = invocation
        self._worker_output: dict[str, Any] | None = getattr(invocation.config, "workeroutput", None)
        self.started_run: LiveRun | None = None
        self.attempt_of_pytest = Attempt(invocation.item, self) if invocation.item else None
        """That of the test that pytest is at. None between tests."""
        self._thread = threading.current_thread()
        self._concurrent = Concurrent(self, invocation.distribution)
        self._error = ""
        terminals.append(invocation.terminal)
        invocation.config.add_cleanup(lambda: terminals.remove(invocation.terminal))

    @property
    def attempt(self) -> Attempt | None:
        """The one that this code is part of. While tests run in threads, only the context can tell."""
        is_known = threading.current_thread() is self._thread or not self._concurrent.threads.running
        return concurrent_attempt.get() or (self.attempt_of_pytest if is_known else None)

    @property
    def repeat(self) -> int:
        """How many times pytest-repeat has come to the current test before."""
        return items.repeat_of(attempt.item) if (attempt := self.attempt) else 0

    def run(self) -> LiveRun:
        if self.started_run is None:
            recorder = Recorder(destination(self.directory), self._invocation.run_id, self._invocation.started_at)
            self.started_run = lifecycle.start(recorder, is_worker=self._worker_output is not None)
            if self._worker_output is None:
                recorder.add({"selection": selection_of(self._invocation.config)})
                # DeepEval's option, which it heeds only under its own command.
                if identifier := self._invocation.config.getoption("identifier", None):
                    recorder.add({"fields": {"identifier": identifier}, "source": None})
        return self.started_run

    def begin(self, session: pytest.Session) -> None:
        """Refuse an unusable results folder before any test has run."""
        if is_applied("concurrent_tests"):
            session.config.pluginmanager.register(self._concurrent)
        if is_applied("recording") and not session.config.option.collectonly:
            try:
                self.run()
            except SaveError as error:
                if self._worker_output is None:  # a worker says it in each test that would be lost
                    pytest.exit(f"deepeval-ext: {error}", returncode=pytest.ExitCode.TESTS_FAILED)

    def take_over(self, lines: list[bytes]) -> None:
        """A worker is gone. The controller's own journal takes what it sent, and keeps the run marked as live."""
        try:
            self.run().recorder.add_lines(lines)
        except SaveError as error:
            self._error = str(error)

    def correct_name(self, api_case: ApiCase) -> None:
        """DeepEval names a case that has no name after the test that pytest is at."""
        if self._concurrent.threads.running:
            attempt = self.attempt
            api_case.name = attempt.item.nodeid.split("::")[-1] if attempt else "test_case_0"

    def note_cases(self, secrets: Secrets, case: SavedCase | None) -> dict[str, Any]:
        """Put the running test on the case. The `attempt` that is returned is the one that a rerun would replace."""
        if not (attempt := self.attempt):
            return {}
        item, test = attempt.item, items.describe(attempt.item, secrets)
        if case:
            case.pytest = test
            if test.node_id != item.nodeid and (case.name or "").startswith(f"{item.name.partition('[')[0]}["):
                case.name = test.node_id.split("::")[-1]
        saved = attempt.state(_SavedInAttempt)
        saved.has_cases = True
        # JUnit's default family allows no properties on a test.
        if case and item.config.getoption("xmlpath", None) and item.config.getini("junit_family") != "xunit2":
            saved.cases_for_junit.append(case)
        outlives_the_attempt = self._invocation.shared_fixtures and attempt is self.attempt_of_pytest
        attempt_id = None if outlives_the_attempt else attempt.id
        return {"position": items.position_of(item), "attempt": attempt_id, "pytest": test.as_written()}

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self.attempt_of_pytest = self._concurrent.begin_attempt(item)

    def pytest_runtest_logfinish(self) -> None:
        self.attempt_of_pytest = None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        report = yield
        if attempt := self.attempt_of_pytest:
            if report.failed and self.started_run:
                setattr(report, _CRASH, bool(call.excinfo and _is_a_crash(attempt, call.excinfo.value, report.when)))
            if report.when == "teardown":  # the one whose properties go into the XML
                report.user_properties += items.junit_properties(attempt.state(_SavedInAttempt).cases_for_junit)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        attempt, outcome = self.attempt_of_pytest, _outcome(report)
        if not (self.started_run and attempt and outcome):
            return
        item, event = attempt.item, {"attempt": attempt.id, "outcome": outcome}
        if report.failed and self.started_run.run_calls.used_up_quotas:
            item.session.shouldfail = "deepeval-ext: a judge's quota is used up"
        try:
            if self.started_run.recorder.cannot_save:
                item.session.shouldfail = "deepeval-ext: results cannot be saved"
            elif outcome in ("failed", "error"):
                secrets = Secrets.of_environment()
                node_id = items.describe(item, secrets).node_id
                self.started_run.recorder.add(event | _failure(node_id, items.position_of(item), report, secrets))
            elif outcome == "skipped":
                node_id = items.describe(item, Secrets.of_environment()).node_id
                self.started_run.recorder.add(event | {"skipped": node_id})
            elif outcome == "rerun" or attempt.state(_SavedInAttempt).has_cases:
                self.started_run.recorder.add(event)
        except SaveError as error:
            item.session.shouldfail = f"deepeval-ext: {error}"

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        was_stopped = exitstatus in (pytest.ExitCode.INTERRUPTED, pytest.ExitCode.INTERNAL_ERROR)
        is_complete = not (was_stopped or session.shouldfail or session.shouldstop or _stopped_by_xdist(session))
        if self.started_run:
            try:
                self._end(self.started_run, "complete" if is_complete else "interrupted")
            except SaveError as error:
                self._error = str(error)
        if self._error:
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED

    def _end(self, run: LiveRun, status: str) -> None:
        recorder = run.recorder
        fields.journal_the_global_ones(run)
        lifecycle.close_run_calls(run)
        if self._worker_output is not None:
            for notice in take_warnings():
                recorder.add({"notice": notice})
            if self._invocation.is_remote or recorder.destination.read_only:
                self._worker_output["deepeval_ext"] = recorder.hand_over()
            return
        secrets = Secrets.of_environment()
        for report in self._invocation.failures_outside_tests:
            failure = _failure(secrets.mask_message(report.nodeid), -1, report, secrets)
            recorder.add({"attempt": None, "outcome": "error" if report.when == "collect" else "failed"} | failure)
        # As in DeepEval, the last word on the folder is the environment's at the end: a fixture may have set it.
        latest = destination(self.directory)
        if latest.folder != latest.home.runs:
            recorder.destination = dataclasses.replace(recorder.destination, folder=latest.folder)
        if (saved := recorder.finish(status)) and saved.cases and manager.is_deepevals_cli():
            manager.hand_to_deepevals_cli(saved)
            lifecycle.after_pytest[:] = [run]
        suggest_the_mark(recorder.tally)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._error:
            terminalreporter.line(f"deepeval-ext: {self._error}", red=True)
        if self.started_run and self.started_run not in lifecycle.after_pytest:
            for line in lifecycle.closing_lines(self.started_run):
                terminalreporter.line(line)


def save_failure_to_start(directory: Path, error: Exception) -> None:
    """Save a run for a conftest.py that raised, so that the run before it is not taken for the latest."""
    if is_applied("recording"):
        file, cause = getattr(error, "path", directory), getattr(error, "cause", error)
        message = Secrets.of_environment().mask_message(f"{type(cause).__name__}: {cause}")
        failure = {"test": DataFolder(directory).shorten(file).as_posix(), "position": -1, "error": message}
        with suppress(SaveError):  # pytest is about to exit with an error that matters more
            recorder = lifecycle.start(Recorder(destination(directory))).recorder
            recorder.add({"attempt": None, "outcome": "error"} | failure)
            recorder.finish("interrupted")


def _is_a_crash(attempt: Attempt, error: BaseException, when: str) -> bool:
    """Neither a failed assertion nor on a saved case. An observed app that raised it gets its case here."""
    params = list(items.params_of(attempt.item).values())
    try:
        if IS_A_RESULT in vars(error) or crashed_app.save_if_it_raised(error, attempt.state(ObservedCalls), params):
            return False
    except Exception as fault:  # which must not end pytest
        warn_once(f"The trace of an app that raised could not be saved: {type(fault).__name__}")
    return not (when == "call" and isinstance(error, AssertionError | pytest.fail.Exception))


def _outcome(report: pytest.TestReport) -> str | None:
    """What one phase, or one subtest, says about the whole test."""
    if report.passed and report.when != "call":
        return None
    if hasattr(report, "wasxfail"):
        return "xfailed" if report.skipped else "xpassed"
    return "error" if report.failed and report.when != "call" else report.outcome


def _failure(node_id: str, position: int, report: Any, secrets: Secrets) -> dict[str, Any]:
    """The error is the exception's own message, without the source code and the local variables around it."""
    crash = getattr(report.longrepr, "reprcrash", None)
    lines = (crash.message if crash else report.longreprtext).splitlines()
    marked = [line[1:].strip() for line in lines if line.startswith("E ")]
    error = secrets.mask_message("\n".join(lines if crash or not marked else marked))
    cause = {"error": error[:_LONGEST_ERROR], "location": _location(report), "crash": getattr(report, _CRASH, True)}
    return {"test": node_id, "position": position, **cause}


def _location(report: Any) -> str | None:
    """The last line of the project's own code in the traceback or, where that shows none, the test's first line."""
    if frames := [frame for frame in _FRAME.findall(report.longreprtext) if "site-packages" not in frame]:
        return str(frames[-1])
    file, line, _ = getattr(report, "location", None) or (None, None, None)
    return None if line is None else f"{file}:{line + 1}"


def _stopped_by_xdist(session: pytest.Session) -> bool:
    return bool(getattr(session.config.pluginmanager.get_plugin("dsession"), "shouldstop", False))
