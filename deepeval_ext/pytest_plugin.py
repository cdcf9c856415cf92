"""One pytest invocation is one run. Every process journals its own cases; only the controller writes the file."""

import dataclasses
from typing import TYPE_CHECKING, Any, NamedTuple

import pytest

from deepeval_ext.notices import tell_once
from deepeval_ext.patches import _runs
from deepeval_ext.patching import is_applied
from deepeval_ext.storage.folders import SaveError
from deepeval_ext.storage.recorder import Recorder
from deepeval_ext.storage.recovery import recover

if TYPE_CHECKING:
    from _deepeval_ext_pytest import Invocation

_REPEAT = "__pytest_repeat_step_number"


class RunningTest(NamedTuple):
    details: dict[str, Any]
    position: int
    attempt: str | None
    """None inside a fixture that a rerun of the test does not run again."""


class Plugin:
    def __init__(self, invocation: "Invocation") -> None:
        self.directory = invocation.directory
        self._invocation = invocation
        self._worker_output: dict[str, Any] | None = getattr(invocation.config, "workeroutput", None)
        self._recorder: Recorder | None = None
        self._positions: dict[pytest.Item, int] = {}
        self._attempt_with_cases = ""
        self._outcome = ("", "")
        self._error = ""

    def recorder(self) -> Recorder:
        if self._recorder is None:
            self._start(_runs.destination(self.directory).usable())
        assert self._recorder
        return self._recorder

    def _start(self, where: Any) -> None:
        self._recorder = Recorder(where, self._invocation.run_id, self._invocation.started_at)
        if self._worker_output is None:
            for line in recover(where, [self._recorder.run_id]):
                tell_once(line)

    def begin(self, session: pytest.Session) -> None:
        """Refuse an unusable results folder before any test has run."""
        if is_applied("recording") and not session.config.option.collectonly:
            try:
                self.recorder()
            except SaveError as error:
                if self._worker_output is None:  # a worker says it in each test that would be lost
                    pytest.exit(f"deepeval-ext: {error}", returncode=pytest.ExitCode.TESTS_FAILED)

    def take_over(self, lines: list[bytes]) -> None:
        """A worker is gone. The controller's own journal takes what it sent, and keeps the run marked as live."""
        if self._recorder is None:
            self._start(_runs.destination(self.directory))
        self.recorder().add_lines(lines)

    def current_test(self) -> RunningTest | None:
        """The test that a case is being recorded for."""
        item = self._invocation.item
        if item is None:
            return None
        if item not in self._positions:
            self._positions = {each: position for position, each in enumerate(item.session.items)}
        params = item.callspec.params if hasattr(item, "callspec") else {}
        repeat = {"repeat": params[_REPEAT] + 1} if _REPEAT in params else {}
        self._attempt_with_cases = self._invocation.attempt
        attempt = None if self._invocation.shared_fixtures else self._invocation.attempt
        return RunningTest({"nodeId": item.nodeid, **repeat}, self._positions.get(item, -1), attempt)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        attempt, item = self._invocation.attempt, self._invocation.item
        if not (self._recorder and item and attempt == self._attempt_with_cases):
            return
        if self._recorder.cannot_save:
            item.session.shouldfail = "deepeval-ext: results cannot be saved"
        elif (outcome := _outcome(report)) and self._outcome not in ((attempt, "failed"), (attempt, "rerun")):
            self._outcome = attempt, outcome
            try:
                self._recorder.add({"attempt": attempt, "outcome": outcome})
            except SaveError as error:
                item.session.shouldfail = f"deepeval-ext: {error}"

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if not (recorder := self._recorder):
            return
        was_stopped = exitstatus in (pytest.ExitCode.INTERRUPTED, pytest.ExitCode.INTERNAL_ERROR)
        is_complete = not (was_stopped or session.shouldfail or session.shouldstop or _stopped_by_xdist(session))
        try:
            _runs.note_shared_fields(recorder)
            if self._worker_output is None:
                self._finish(recorder, "complete" if is_complete else "interrupted")
            elif self._invocation.is_remote or recorder.destination.read_only:
                self._worker_output["deepeval_ext"] = recorder.hand_over()
        except SaveError as error:
            self._error = f"deepeval-ext: {error}"
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED

    def _finish(self, recorder: Recorder, status: str) -> None:
        # As in DeepEval, the last word on the folder is the environment's at the end: a fixture may have set it.
        latest = _runs.destination(self.directory)
        if latest.folder != latest.home.runs:
            recorder.destination = dataclasses.replace(recorder.destination, folder=latest.folder)
        _runs.hand_to_deepeval_cli(recorder, recorder.finish(status))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._error:
            terminalreporter.line(self._error, red=True)
        if self._recorder and self._recorder not in _runs.after_pytest:
            for line in _runs.closing_lines(self._recorder):
                terminalreporter.line(line)


def _outcome(report: pytest.TestReport) -> str | None:
    """What one phase says about the whole test."""
    if report.passed and report.when != "call":
        return None
    if hasattr(report, "wasxfail"):
        return "xfailed" if report.skipped else "xpassed"
    return "error" if report.failed and report.when != "call" else report.outcome


def _stopped_by_xdist(session: pytest.Session) -> bool:
    return bool(getattr(session.config.pluginmanager.get_plugin("dsession"), "shouldstop", False))
