"""Which run a batch belongs to, and how that starts and ends."""

import atexit
import multiprocessing
import os
import sys
import threading
import uuid
from collections.abc import Generator
from pathlib import Path
from typing import Any
from weakref import WeakSet

from deepeval_ext.calls.run_calls import RunCalls
from deepeval_ext.calls.tally import closing_line
from deepeval_ext.live.context import Batch, LiveRun, concurrent_attempt, current_batch
from deepeval_ext.live.runs import fields, manager
from deepeval_ext.live.runs.destinations import destination
from deepeval_ext.live.runs.manager import OwnTestRun
from deepeval_ext.notices import take_warnings, warn_once
from deepeval_ext.patching import incomplete_patches, is_applied
from deepeval_ext.results.case import SavedCase
from deepeval_ext.results.secrets import Secrets
from deepeval_ext.storage.folders import DataFolder, SaveError
from deepeval_ext.storage.journal import ledger_of
from deepeval_ext.storage.recorder import Recorder
from deepeval_ext.storage.recovery import recover
from deepeval_ext.text import printable

open_iterators: WeakSet[Generator[Any, Any, Any]] = WeakSet()
"""The `evals_iterator`s that the process has to end before it can save their runs."""
after_pytest: list[LiveRun] = []
"""A pytest run that `deepeval test run` has yet to wrap up."""

_lock = threading.RLock()
_unfinished: set[LiveRun] = set()
_script: LiveRun | None = None
_outside_any_run = RunCalls(belongs_to_a_run=False)
_script_folder = Path.cwd()
_main_process = None if multiprocessing.parent_process() else os.getpid()
# The workers of a pool inherit this key however they are started, and no other process has it.
_script_id = str(uuid.uuid5(uuid.NAMESPACE_OID, multiprocessing.current_process().authkey.hex()))


def pytest_plugin() -> Any:
    """The plugin of the pytest invocation that this code runs in, or None."""
    if attempt := concurrent_attempt.get():  # after Ctrl-C, its thread may outlive the invocation
        return attempt.plugin
    entry_point = sys.modules.get("_deepeval_ext_pytest")
    return entry_point.invocations[-1].wake() if entry_point and entry_point.invocations else None


def note_the_test(secrets: Secrets, case: SavedCase | None = None) -> dict[str, Any]:
    """For a journal event with cases: the running test's `position` and, if there is one, `pytest` and `attempt`."""
    plugin = pytest_plugin()
    return {"position": -1} | (plugin.note_cases(secrets, case) if plugin else {})


def current_run_calls() -> RunCalls:
    """That of the run that this code is part of. A thread with no context is taken for part of the only one."""
    if batch := current_batch():
        return batch.run.run_calls if batch.run else batch.state(_unrecorded_calls)
    plugin = pytest_plugin()
    candidates: list[LiveRun] = [plugin.started_run] if plugin and plugin.started_run else list(_unfinished)
    return candidates[0].run_calls if len(candidates) == 1 else _outside_any_run


def _unrecorded_calls() -> RunCalls:
    """With `recording` off there is no run, but still a cache."""
    where = destination(project_folder())
    return RunCalls(None if where.read_only else where.home)


def project_folder() -> Path:
    plugin = pytest_plugin()
    return plugin.directory if plugin else Path.cwd()


def start(recorder: Recorder, parent: LiveRun | None = None, *, is_worker: bool = False) -> LiveRun:
    """The journal is opened at once, so that a run that is killed before its first case still leaves word."""
    recorder.destination = where = recorder.destination.usable()
    if not is_worker and where.folder and not where.read_only:
        for line in recover(where, but=[recorder.run_id, _script_id]):
            warn_once(line)
    recorder.add_lines([])
    if parent:
        return LiveRun(recorder, parent.run_calls, parent)
    home = None if where.read_only else where.home
    return LiveRun(recorder, RunCalls(home, ledger_of(home.journals, recorder.run_id) if home and is_worker else None))


def batch_in_the_shared_run(*, is_assertion: bool = False) -> Batch:
    """For cases outside any `evaluate()`. Their run is pytest's, or else one that ends with the process."""
    if not is_applied("recording"):
        return Batch(None, is_assertion=is_assertion)
    plugin = pytest_plugin()
    return Batch(plugin.run() if plugin else _run_of_the_script(), is_assertion=is_assertion)


def _run_of_the_script() -> LiveRun:
    global _script
    with _lock:
        if not _script or _script not in _unfinished:
            _script = start(Recorder(destination(_script_folder), None if _script else _script_id))
            _unfinished.add(_script)
        return _script


def batch_of_its_own(display_config: Any) -> Batch:
    """For an `evaluate()`. Inside pytest it joins that run, and has a file of its own only in another folder."""
    if not is_applied("recording"):
        return Batch(None)
    plugin = pytest_plugin()
    batch = Batch(plugin.run() if plugin else None)
    own = batch.state(OwnTestRun)
    folders = getattr(display_config, "results_folder", None), getattr(display_config, "results_subfolder", None)
    where = destination(project_folder(), *folders, base=Path.cwd())
    if not batch.run or where.folder not in (batch.run.recorder.destination.folder, where.home.runs, None):
        batch.run, own.has_its_own_file = start(Recorder(where), batch.run), True
        _unfinished.add(batch.run)
    own.source, own.manager_attributes = uuid.uuid4().hex, vars(type(manager.global_manager())())
    return batch


def end_batch(batch: Batch, status: str) -> None:
    """End what `batch_of_its_own` began. A second call writes no second file."""
    assert batch.run
    fields.journal_those_of_the_batch(batch)
    if batch.state(OwnTestRun).has_its_own_file:
        _finish(batch.run, status)


def shared_run_around(batch: Batch) -> LiveRun | None:
    """The run of pytest, or of a script's `assert_test`s, that goes on after this `evaluate()`."""
    shared = batch.run.parent if batch.run and batch.state(OwnTestRun).has_its_own_file else batch.run
    return shared or (_script if _script in _unfinished else None)


def close_run_calls(run: LiveRun) -> None:
    """Journal this process's judge calls."""
    run.run_calls.close()
    if run.run_calls.tally and not run.recorder.cannot_save:
        run.recorder.add({"tally": run.run_calls.tally})


def _finish(run: LiveRun, status: str) -> None:
    with _lock:
        if run not in _unfinished:
            return
        _unfinished.remove(run)
    if run is _script:
        fields.journal_the_global_ones(run)
    if not run.parent:
        close_run_calls(run)
    run.recorder.finish(status)


def finish_the_shared_run() -> LiveRun | None:
    """DeepEval is wrapping up its global run: end ours, if pytest has not, and return it for its closing lines."""
    if _script and _script in _unfinished:
        _finish(_script, "complete")
        return _script
    return after_pytest.pop() if after_pytest else None


@atexit.register
def _finish_the_rest() -> None:
    for iterator in list(open_iterators):
        iterator.close()
    if os.getpid() != _main_process:
        return  # the worker of a pool: its parent saves the run
    try:
        journals = DataFolder(_script_folder).journals
        if not _script and any(journals.glob(f"{_script_id}.*")):  # only workers have measured
            _run_of_the_script()
        for run in list(_unfinished):
            ended_well = run is _script and not hasattr(sys, "last_value")  # which an uncaught exception sets
            _finish(run, "complete" if ended_well else "interrupted")
            announce(run)
    except SaveError as error:
        print(f"deepeval-ext: {error}", file=sys.stderr, flush=True)
        sys.stdout.flush()
        os._exit(1)  # the only way in which an exit handler can change the exit code


def closing_lines(run: LiveRun) -> list[str]:
    """What to print at the end of a run."""
    lines = take_warnings() if not run.parent else []
    if not run.parent and (calls := closing_line(run.recorder.tally)):
        lines.append(calls)
    if path := run.recorder.saved_as:
        cut_short = "" if run.recorder.status == "complete" else " (the run was cut short)"
        lines.append(f"Results saved to {run.recorder.destination.home.shorten(path)}{cut_short}")
        lines.append("See them with: deepeval-ext report")
        if short := ", ".join(f"{patch.name} ({patch.state})" for patch in incomplete_patches()):
            lines.append(f"Patches that this DeepEval does not fit: {short}. `deepeval-ext doctor` says why")
    return [printable(f"deepeval-ext: {line}") for line in lines]


def announce(run: LiveRun) -> None:
    for line in closing_lines(run):
        print(line)
