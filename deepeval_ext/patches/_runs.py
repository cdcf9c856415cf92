"""Which run the code at hand belongs to, and where DeepEval's settings say that it should be saved."""

import atexit
import os
import sys
import threading
import uuid
from contextvars import ContextVar
from importlib import import_module
from pathlib import Path
from typing import Any

from deepeval_ext.measuring.scopes import Case
from deepeval_ext.notices import take_untold, tell_once
from deepeval_ext.patching import find, status
from deepeval_ext.results.run import Run
from deepeval_ext.results.secrets import Secrets, environment_secrets
from deepeval_ext.results.values import case_to_json
from deepeval_ext.storage.folders import Destination, Home
from deepeval_ext.storage.recorder import Recorder
from deepeval_ext.storage.recovery import recover

_FROM_CASES = {"test_cases", "conversational_test_cases", "metrics_scores", "trace_metrics_scores"}
_FROM_CASES |= {"test_passed", "test_failed", "evaluation_cost", "run_duration"}
_JUDGED_BY = ("metricsData", "trace", "expectationsData")  # DeepEval's run holds no case that has none of these


class Evaluation:
    """One call of `evaluate`, `assert_test` or `evals_iterator`."""

    def __init__(self, recorders: list[Recorder], own: Recorder | None, manager_state: dict[str, Any] | None) -> None:
        self.recorders = recorders
        """The runs that its cases go to."""
        self.own = own
        """The one among them that ends when this call ends."""
        self.manager_state = manager_state
        """If the call has a DeepEval test run to itself, the attributes of `global_test_run_manager` for it."""
        self.source = None if manager_state is None else uuid.uuid4().hex
        self.hyperparameters: dict[str, str] = {}
        self.open_cases: dict[Case, None] = {}
        self.has_cases = False
        self.is_over = False

    @property
    def cannot_save(self) -> bool:
        return any(recorder.cannot_save for recorder in self.recorders)

    def note_fields(self) -> None:
        fields = run_fields(manager().test_run)
        if self.hyperparameters:  # DeepEval notes them only once every case is done
            fields.setdefault("hyperparameters", self.hyperparameters)
        for recorder in self.recorders:
            add_fields(recorder, fields, self.source)


_current: ContextVar[Evaluation | None] = ContextVar("deepeval_ext.evaluation", default=None)
_lock = threading.Lock()
_loose: Recorder | None = None
_unfinished: set[Recorder] = set()
after_pytest: list[Recorder] = []
"""A pytest run that `deepeval test run` has yet to wrap up."""


def current_evaluation() -> Evaluation | None:
    evaluation = _current.get()
    return evaluation if evaluation and not evaluation.is_over else None


def enter(evaluation: Evaluation | None) -> None:
    # Not reset by token: a generator may be closed from another context than the one that started it.
    _current.set(evaluation)


def pytest_run() -> Any:
    """The plugin of the pytest invocation that this code runs in, or None."""
    entry_point = sys.modules.get("_deepeval_ext_pytest")
    return entry_point.invocations[-1].wake() if entry_point and entry_point.invocations else None


def destination(project: Path, folder: Any = None, subfolder: str | None = None) -> Destination:
    """Where a run goes: `folder` and `subfolder` as in `DisplayConfig`, the rest as in DeepEval's settings."""
    home, store = Home(project), _local_store()
    named = home.named_folder(folder)
    if named and subfolder:
        named /= subfolder
    if hasattr(store, "resolve_local_store_mode") and store.resolve_local_store_mode() == "sqlite":
        named = None  # the results folder is for DeepEval's database
    is_read_only = find("is_read_only_env", "utils")
    read_only = is_read_only() if is_read_only else os.environ.get("DEEPEVAL_FILE_SYSTEM") == "READ_ONLY"
    file_name = "test_run_%Y%m%d_%H%M%S.json" if store else "%Y%m%d_%H%M%S"
    return Destination(home, named or (None if read_only else home.runs), file_name, read_only)


def _local_store() -> Any:
    try:
        return import_module("deepeval.evaluate.local_store")
    except ImportError:  # before 3.9.9
        return None


def start_run(where: Destination) -> Recorder:
    recorder = Recorder(where.usable())
    for line in recover(where):
        tell_once(line)
    _unfinished.add(recorder)
    return recorder


def finish_run(recorder: Recorder, run_status: str) -> None:
    """Write the run file. A second call does nothing."""
    with _lock:
        if recorder not in _unfinished:
            return
        _unfinished.remove(recorder)
    recorder.finish(run_status)


def shared_run() -> Recorder:
    """The run of cases that are not inside an `evaluate()`: pytest's, or else one that ends with the process."""
    global _loose
    if plugin := pytest_run():
        recorder: Recorder = plugin.recorder()
        return recorder
    with _lock:
        if _loose is None or _loose not in _unfinished:
            _loose = start_run(destination(Path.cwd()))
        return _loose


def finish_shared_run() -> Recorder | None:
    """DeepEval is wrapping up its global run: end ours, if pytest has not, and return it for its closing lines."""
    _finish_loose_run("complete")
    return after_pytest.pop() if after_pytest else _loose


def _finish_loose_run(run_status: str) -> None:
    if _loose and _loose in _unfinished:
        note_shared_fields(_loose)
        finish_run(_loose, run_status)


@atexit.register
def _finish_the_rest() -> None:
    recorders = list(_unfinished)
    _finish_loose_run("interrupted" if hasattr(sys, "last_value") else "complete")  # set by an uncaught exception
    for recorder in recorders:
        finish_run(recorder, "interrupted")
        announce(recorder)


def manager() -> Any:
    return import_module("deepeval.test_run").global_test_run_manager


def run_fields(test_run: Any) -> dict[str, Any]:
    """The run-level keys that cannot be worked out from the cases."""
    if test_run is None:
        return {}
    fields: dict[str, Any] = test_run.model_dump(by_alias=True, exclude_none=True, exclude=_FROM_CASES, warnings=False)
    if fields.get("official") is False and (is_official := find("get_test_run_official", "utils")):
        fields["official"] = bool(is_official())
    return fields


def add_fields(recorder: Recorder, fields: dict[str, Any], source: str | None) -> None:
    recorder.add({"fields": case_to_json(fields, Secrets(environment_secrets())), "source": source})


def note_shared_fields(recorder: Recorder) -> None:
    """Journal what was set on DeepEval's global run, such as logged hyperparameters."""
    fields = run_fields(vars(manager())["test_run"])
    if (recorder.journal_files() or "hyperparameters" in fields) and not recorder.cannot_save:
        add_fields(recorder, fields, None)


def hand_to_deepeval_cli(recorder: Recorder, run: Run | None) -> None:
    """After pytest, `deepeval test run` prints and uploads its global run: give that the cases of every process."""
    if not run or not find("get_is_running_deepeval", "utils")():
        return
    document = run.as_written()
    for name in ("testCases", "conversationalTestCases"):
        document[name] = [case for case in document[name] if any(map(case.get, _JUDGED_BY))]
    manager().test_run = find("TestRun", "test_run").model_validate(document)
    manager().save_to_disk = True
    after_pytest[:] = [recorder]


def closing_lines(recorder: Recorder) -> list[str]:
    """What to print at the end of a run. Each line is given out once."""
    if recorder.saved_as:
        tell_once(f"Results saved to {recorder.destination.home.shorten(recorder.saved_as)}")
    lines = take_untold()
    if lines and recorder.saved_as:
        lines.append("See them with: deepeval-ext report")
        idle = {state: [p.name for p in status() if p.state == state] for state in ("unavailable", "not needed")}
        if described := "; ".join(f"{state}: {', '.join(names)}" for state, names in idle.items() if names):
            lines.append(f"Patches {described} (deepeval-ext doctor says why)")
    return [f"deepeval-ext: {line}" for line in lines]


def announce(recorder: Recorder) -> None:
    for line in closing_lines(recorder):
        print(line)
