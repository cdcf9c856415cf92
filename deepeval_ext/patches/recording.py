"""DeepEval rewrites the whole run to one shared temp file after every case, and saves it only at a happy end.

That is quadratic; runs that overlap mix their cases; and an exception, a kill or plain pytest saves nothing. Here
DeepEval keeps its run in memory, one per `evaluate()`, while each case is appended to a journal, from which the run
file is written once.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from deepeval_ext.measuring.scopes import Case, current_case, resuming, setting
from deepeval_ext.patches import _runs
from deepeval_ext.patches._cases import for_deepeval, is_conversation, settle, to_record
from deepeval_ext.patches._manager import isolate_manager, saving_to_disk
from deepeval_ext.patches._runs import Evaluation
from deepeval_ext.patching import Args, Kwargs, Patch, Seam, argument, find
from deepeval_ext.results.secrets import Secrets, environment_secrets
from deepeval_ext.results.values import case_to_json

_hide_results_folder = ContextVar("deepeval_ext.hide_results_folder", default=False)


def _evaluate(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    __tracebackhide__ = True
    joins_shared_run = argument(wrapped, args, kwargs, "_skip_reset")
    with _running(_in_shared_run() if joins_shared_run else _with_own_run(wrapped, args, kwargs)):
        return wrapped(*args, **kwargs)


def _assert_test(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    __tracebackhide__ = True
    with _running(_in_shared_run()):
        return wrapped(*args, **kwargs)


def _evals_iterator(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    with _running(_with_own_run(wrapped, args, kwargs)):
        return (yield from wrapped(*args, **kwargs))


def _in_shared_run() -> Evaluation:
    return Evaluation([_runs.shared_run()], own=None, manager_state=None)


def _with_own_run(wrapped: Any, args: Args, kwargs: Kwargs) -> Evaluation:
    display = argument(wrapped, args, kwargs, "display_config")
    folders = getattr(display, "results_folder", None), getattr(display, "results_subfolder", None)
    plugin = _runs.pytest_run()
    recorders = [plugin.recorder()] if plugin else []
    where = _runs.destination(plugin.directory if plugin else Path.cwd(), *folders)
    is_elsewhere = not recorders or where.folder not in (recorders[0].destination.folder, where.home.runs, None)
    own = _runs.start_run(where) if is_elsewhere else None
    evaluation = Evaluation([*recorders, *filter(None, [own])], own, vars(type(_runs.manager())()))
    given = argument(wrapped, args, kwargs, "hyperparameters")
    if isinstance(given, dict):
        evaluation.hyperparameters = {key: str(v) for key, v in given.items() if isinstance(v, str | int | float)}
    return evaluation


@contextmanager
def _running(evaluation: Evaluation) -> Iterator[None]:
    __tracebackhide__ = True
    outer, status = _runs.current_evaluation(), "interrupted"
    _runs.enter(evaluation)
    try:
        yield
        status = "complete"
    except BaseException as error:
        for case in list(evaluation.open_cases):
            if case.is_open and case.any_answer and not evaluation.cannot_save:
                with resuming(case):
                    _journal(evaluation, case, case.api_case, raised=error)
                case.close()
        raise
    finally:
        try:
            if evaluation.source:
                _finish(evaluation, status)
        finally:
            evaluation.is_over = True
            _runs.enter(outer)
        if evaluation.manager_state and not outer and not _runs.pytest_run():
            vars(_runs.manager()).update(evaluation.manager_state)  # scripts read the finished run from there
        if evaluation.own:
            _runs.announce(evaluation.own)


def _finish(evaluation: Evaluation, status: str) -> None:
    if evaluation.has_cases and not evaluation.cannot_save:
        evaluation.note_fields()
    if evaluation.own:
        evaluation.recorders = [recorder for recorder in evaluation.recorders if recorder is not evaluation.own]
        _runs.finish_run(evaluation.own, status)


def _open_case(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    api_case = wrapped(*args, **kwargs)
    if (evaluation := _runs.current_evaluation()) and (case := current_case()):
        evaluation.open_cases[case] = None
    return api_case


def _create_classification(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    classification = wrapped(*args, **kwargs)
    if case := current_case():
        case.classifications.append(classification)
    return classification


def _update_test_run(wrapped: Any, manager: Any, args: Args, kwargs: Kwargs) -> Any:
    if manager is not _runs.manager():
        return wrapped(*args, **kwargs)
    api_case, test_case = (argument(wrapped, args, kwargs, name) for name in ("api_test_case", "test_case"))
    evaluation = _runs.current_evaluation() or _in_shared_run()
    case = current_case() or Case(test_case, api_case)
    evaluation.open_cases.pop(case, None)
    record = _journal(evaluation, case, api_case)
    return wrapped(for_deepeval(api_case, record, case.secrets) if record else api_case, test_case)


def _journal(evaluation: Evaluation, case: Case, api_case: Any, raised: BaseException | None = None) -> Any:
    status = settle(case, api_case, raised)
    if status is None or case.is_dropped:
        return None
    record = to_record(case, api_case, status)
    plugin = _runs.pytest_run()
    test = plugin.current_test() if plugin else None
    event = {
        "case": record | {"pytest": test.details} if test else record,
        "list": "conversationalTestCases" if is_conversation(api_case) else "testCases",
        "position": [test.position if test else -1, case.number],
        "source": evaluation.source,
        "attempt": test.attempt if test else None,
        "at": time.time(),
    }
    for recorder in evaluation.recorders:
        recorder.add(event)
    if not evaluation.has_cases:
        evaluation.has_cases = True
        _runs.manager().get_test_run().set_dataset_properties(case.test_case)
        evaluation.note_fields()
    return record


def _save_test_run(wrapped: Any, manager: Any, args: Args, kwargs: Kwargs) -> Any:
    """Only the file that `deepeval view` reads is written. The temp file is what the journal replaces."""
    if manager is _runs.manager():
        _mask_hyperparameters(manager.test_run)
    with saving_to_disk(bool(argument(wrapped, args, kwargs, "save_under_key"))):
        return wrapped(*args, **kwargs)


def _mask_hyperparameters(test_run: Any) -> None:
    if test_run and test_run.hyperparameters:
        texts = {key: value for key, value in test_run.hyperparameters.items() if isinstance(value, str)}
        test_run.hyperparameters |= case_to_json(texts, Secrets(environment_secrets()))


def _wrap_up(wrapped: Any, manager: Any, args: Args, kwargs: Kwargs) -> Any:
    """The run file is written before DeepEval prints or uploads anything more."""
    if manager is not _runs.manager():
        return wrapped(*args, **kwargs)
    evaluation = _runs.current_evaluation()
    if evaluation and evaluation.source:
        _finish(evaluation, "complete")
        return wrapped(*args, **kwargs)
    recorder = _runs.finish_shared_run()
    try:
        return wrapped(*args, **kwargs)
    finally:
        if recorder:
            _runs.announce(recorder)


def _save_locally(wrapped: Any, manager: Any, args: Args, kwargs: Kwargs) -> Any:
    """From 3.9.9 this also feeds `deepeval inspect` and SQLite, so it runs, but sees no folder for a second file."""
    if manager is not _runs.manager():
        return wrapped(*args, **kwargs)
    if find("resolve_target_dir", "evaluate"):
        with setting(_hide_results_folder, True):
            wrapped(*args, **kwargs)
    evaluation = _runs.current_evaluation()
    if evaluation and evaluation.own and evaluation.own.saved_as and not getattr(manager, "last_saved_run_id", None):
        manager.last_saved_path = evaluation.own.saved_as


def _resolve_target_dir(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    return None if _hide_results_folder.get() else wrapped(*args, **kwargs)


PATCH = Patch(
    name="recording",
    purpose="Every runner saves one enriched file per run, through a journal that survives a crash",
    seams=(
        Seam("evaluate", _evaluate, takes=("test_cases", "metrics")),
        Seam("assert_test", _assert_test, takes=("test_case", "metrics")),
        Seam("EvaluationDataset.evals_iterator", _evals_iterator, within="dataset.dataset", optional=True),
        Seam("create_api_test_case", _open_case, within="evaluate"),
        Seam("create_classification", _create_classification, within="evaluate", optional=True),
        Seam("TestRunManager.update_test_run", _update_test_run, takes=("api_test_case", "test_case")),
        Seam("TestRunManager.save_test_run", _save_test_run),
        Seam("TestRunManager.wrap_up_test_run", _wrap_up),
        Seam("TestRunManager.save_test_run_locally", _save_locally),
        Seam("resolve_target_dir", _resolve_target_dir, within="evaluate.local_store", optional=True),
    ),
    setup=isolate_manager,
    alters=("global_test_run_manager",),
    needs=("measurements",),
    required=True,
)
