"""Which run a batch belongs to, where that is saved, and how it starts and ends."""

import atexit
import multiprocessing
import os
import sys
import threading
import uuid
from collections.abc import Generator
from importlib import import_module
from pathlib import Path
from typing import Any
from weakref import WeakSet

from deepeval_ext.live import manager
from deepeval_ext.live.context import Batch, Run, current_batch
from deepeval_ext.live.judging import Judging, summary
from deepeval_ext.notices import take_untold, tell_once
from deepeval_ext.patching import find, is_applied, shortfalls
from deepeval_ext.results.secrets import Secrets
from deepeval_ext.results.values import case_to_json
from deepeval_ext.storage.folders import Destination, Home, SaveError
from deepeval_ext.storage.recorder import Recorder
from deepeval_ext.storage.recovery import recover
from deepeval_ext.text import printable

open_iterators: WeakSet[Generator[Any, Any, Any]] = WeakSet()
"""The `evals_iterator`s that the process has to end before it can save their runs."""
after_pytest: list[Run] = []
"""A pytest run that `deepeval test run` has yet to wrap up."""

_lock = threading.RLock()
_unfinished: set[Run] = set()
_script: Run | None = None
_outside_any_run = Judging()
_script_folder = Path.cwd()
_main_process = None if multiprocessing.parent_process() else os.getpid()
# The workers of a pool inherit this key however they are started, and no other process has it.
_script_id = str(uuid.uuid5(uuid.NAMESPACE_OID, multiprocessing.current_process().authkey.hex()))


def pytest_plugin() -> Any:
    """The plugin of the pytest invocation that this code runs in, or None."""
    entry_point = sys.modules.get("_deepeval_ext_pytest")
    return entry_point.invocations[-1].wake() if entry_point and entry_point.invocations else None


def current_judging() -> Judging:
    """That of the run that this code is part of. A thread with no context is taken for part of the only one."""
    if batch := current_batch():
        return batch.judging
    plugin = pytest_plugin()
    candidates: list[Run] = [plugin.started_run] if plugin and plugin.started_run else list(_unfinished)
    return candidates[0].judging if len(candidates) == 1 else _outside_any_run


def is_in_a_run() -> bool:
    """Not so for a direct call in a script or a notebook, which may come hours after the last."""
    plugin = pytest_plugin()
    return bool(current_batch() or (plugin and plugin.started_run))


def project_folder() -> Path:
    plugin = pytest_plugin()
    return plugin.directory if plugin else Path.cwd()


def destination(
    project: Path, folder: Any = None, subfolder: str | None = None, base: Path | None = None
) -> Destination:
    """Where a run goes: `folder` and `subfolder` as in `DisplayConfig`, from `base`; the rest as in the settings."""
    home, store = Home(project), _local_store()
    named = Home(base or project).named_folder(folder)
    if named and subfolder:
        named /= subfolder
    if hasattr(store, "resolve_local_store_mode") and store.resolve_local_store_mode() == "sqlite":
        named = None  # the results folder is for DeepEval's database
    is_read_only = find("is_read_only_env", "utils")
    read_only = is_read_only() if is_read_only else os.environ.get("DEEPEVAL_FILE_SYSTEM") == "READ_ONLY"
    file_name = Destination.file_name if store else "%Y%m%d_%H%M%S"
    return Destination(home, named or (None if read_only else home.runs), file_name, read_only)


def _local_store() -> Any:
    try:
        return import_module("deepeval.evaluate.local_store")
    except ImportError:  # before 3.9.9
        return None


def start(recorder: Recorder, parent: Run | None = None, *, is_worker: bool = False) -> Run:
    """The journal is opened at once, so that a run that is killed before its first case still leaves word."""
    recorder.destination = where = recorder.destination.usable()
    if not is_worker and where.folder and not where.read_only:
        for line in recover(where, but=[recorder.run_id, _script_id]):
            tell_once(line)
    recorder.add_lines([])
    return Run(recorder, parent, has_workers=is_worker)


def batch_in_the_shared_run(*, is_assertion: bool = False) -> Batch:
    """For cases outside any `evaluate()`. Their run is pytest's, or else one that ends with the process."""
    global _script
    if not is_applied("recording"):
        return Batch(None, is_assertion=is_assertion)
    if plugin := pytest_plugin():
        return Batch(plugin.run(), is_assertion=is_assertion)
    with _lock:
        if _script not in _unfinished:
            _script = start(Recorder(destination(_script_folder), None if _script else _script_id))
            _unfinished.add(_script)
        return Batch(_script, is_assertion=is_assertion)


def batch_of_its_own(display_config: Any) -> Batch:
    """For an `evaluate()`. Inside pytest it joins that run, and has a file of its own only in another folder."""
    if not is_applied("recording"):
        return Batch(None)
    plugin = pytest_plugin()
    batch = Batch(plugin.run() if plugin else None)
    folders = getattr(display_config, "results_folder", None), getattr(display_config, "results_subfolder", None)
    where = destination(project_folder(), *folders, base=Path.cwd())
    if not batch.run or where.folder not in (batch.run.recorder.destination.folder, where.home.runs, None):
        batch.run, batch.owns_run = start(Recorder(where), batch.run), True
        _unfinished.add(batch.run)
    batch.source, batch.manager_state = uuid.uuid4().hex, vars(type(manager.global_manager())())
    return batch


def note_fields(batch: Batch) -> None:
    """Journal the run-level keys of the batch's DeepEval run."""
    assert batch.run
    if not batch.source:
        return note_shared_fields(batch.run)
    fields = manager.fields_of(manager.global_manager().test_run)
    # DeepEval notes the hyperparameters only once every case is done, and a run may not get that far.
    if early := {key: str(v) for key, v in batch.hyperparameters.items() if isinstance(v, str | int | float)}:
        fields.setdefault("hyperparameters", early)
    for recorder in batch.run.recorders:
        if not recorder.is_finished:
            recorder.add({"fields": case_to_json(fields, Secrets(batch.secrets)), "source": batch.source})


def note_shared_fields(run: Run) -> None:
    """Journal what has been set on DeepEval's global run."""
    fields = manager.fields_of(manager.global_test_run())
    new = {key: v for key, v in fields.items() if v != run.fields.get(key) and v != run.fields_left_behind.get(key)}
    if new and not run.recorder.cannot_save:
        run.fields |= new
        run.recorder.add({"fields": case_to_json(new, Secrets.of_environment()), "source": None})


def save_batch(batch: Batch, status: str) -> None:
    """End what `batch_of_its_own` began. A second call writes no second file."""
    assert batch.run
    if batch.has_cases and not any(recorder.cannot_save for recorder in batch.run.recorders):
        note_fields(batch)
    if batch.owns_run:
        _finish(batch.run, status)


def leave_behind(batch: Batch) -> None:
    """Let the code that follows an `evaluate()` read it from DeepEval's global run, as on stock."""
    assert batch.run and batch.manager_state
    shared = batch.run.parent if batch.owns_run else batch.run
    if shared := shared or (_script if _script in _unfinished else None):
        note_shared_fields(shared)
    manager.leave_in_the_global_run(batch.manager_state)
    if shared:
        shared.fields_left_behind = manager.fields_of(manager.global_test_run())


def _finish(run: Run, status: str) -> None:
    with _lock:
        if run not in _unfinished:
            return
        _unfinished.remove(run)
    if not run.parent:
        run.judging.close()
    run.recorder.finish(status)


def finish_the_shared_run() -> Run | None:
    """DeepEval is wrapping up its global run: end ours, if pytest has not, and return it for its closing lines."""
    if _script and _script in _unfinished:
        note_shared_fields(_script)
        _finish(_script, "complete")
        return _script
    return after_pytest.pop() if after_pytest else None


@atexit.register
def _finish_the_rest() -> None:
    global _script
    for iterator in list(open_iterators):
        iterator.close()
    if os.getpid() != _main_process:
        return  # the worker of a pool: its parent saves the run
    try:
        if not _script and any(Home(_script_folder).journals.glob(f"{_script_id}.*")):  # only workers have measured
            _script = start(Recorder(destination(_script_folder), _script_id))
            _unfinished.add(_script)
        for run in list(_unfinished):
            if run is _script:
                note_shared_fields(run)
            ended_well = run is _script and not hasattr(sys, "last_value")  # which an uncaught exception sets
            _finish(run, "complete" if ended_well else "interrupted")
            announce(run)
    except SaveError as error:
        print(f"deepeval-ext: {error}", file=sys.stderr, flush=True)
        sys.stdout.flush()
        os._exit(1)  # the only way in which an exit handler can change the exit code


def closing_lines(run: Run) -> list[str]:
    """What to print at the end of a run."""
    lines = take_untold() if not run.parent else []
    if not run.parent and (calls := summary(run.judging.tally + run.recorder.workers_tally)):
        lines.append(calls)
    if path := run.recorder.saved_as:
        cut_short = "" if run.recorder.status == "complete" else " (the run was cut short)"
        lines.append(f"Results saved to {run.recorder.destination.home.shorten(path)}{cut_short}")
        lines.append("See them with: deepeval-ext report")
        if short := ", ".join(f"{patch.name} ({patch.state})" for patch in shortfalls()):
            lines.append(f"Patches that this DeepEval does not fit: {short}. `deepeval-ext doctor` says why")
    return [printable(f"deepeval-ext: {line}") for line in lines]


def announce(run: Run) -> None:
    for line in closing_lines(run):
        print(line)
