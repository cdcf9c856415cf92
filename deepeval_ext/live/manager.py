"""DeepEval's one global test run manager, given a state for each `evaluate()` and kept off its temp file."""

import os
from contextlib import ExitStack, suppress
from importlib import import_module
from typing import Any

from deepeval_ext.live.context import current_batch
from deepeval_ext.patching import Unavailable, find, replace_attribute
from deepeval_ext.results.credentials import Strictness
from deepeval_ext.results.run import Run as SavedRun
from deepeval_ext.results.secrets import Secrets
from deepeval_ext.results.values import case_to_json

_FROM_CASES = {"test_cases", "conversational_test_cases", "metrics_scores", "trace_metrics_scores"}
_FROM_CASES |= {"test_passed", "test_failed", "evaluation_cost", "run_duration"}
_JUDGED_BY = ("metricsData", "trace", "expectationsData")  # DeepEval's run holds no case that has none of these


def global_manager() -> Any:
    return import_module("deepeval.test_run").global_test_run_manager


def global_test_run() -> Any:
    """The one that code outside any `evaluate()` sees, or None."""
    return vars(global_manager())["test_run"]


def is_deepevals_cli() -> bool:
    return bool(find("get_is_running_deepeval", "utils")())


def _state(manager: Any) -> dict[str, Any]:
    batch = current_batch()
    return batch.manager_state if batch and batch.manager_state else vars(manager)


class _PerBatch:
    def __init__(self, name: str, manager: Any) -> None:
        self._name = name
        self._manager = manager

    def __get__(self, manager: Any, owner: Any = None) -> Any:
        if manager is not self._manager:
            return self if manager is None else vars(manager)[self._name]
        return False if self._name == "save_to_disk" else _state(manager)[self._name]

    def __set__(self, manager: Any, value: Any) -> None:
        (_state(manager) if manager is self._manager else vars(manager))[self._name] = value
        if self._name == "save_to_disk" and value:
            _make_deepevals_folder()


def _make_deepevals_folder() -> None:
    """DeepEval's other files rely on the folder that saving the temp file would have made."""
    is_read_only, folder = find("is_read_only_env", "utils"), find("HIDDEN_DIR", "constants")
    if folder and not (is_read_only and is_read_only()):
        with suppress(OSError):
            os.makedirs(folder, exist_ok=True)


def isolate(undo: ExitStack) -> None:
    manager = global_manager()
    names = vars(type(manager)())
    if not {"test_run", "save_to_disk"} <= names.keys():
        raise Unavailable("its TestRunManager has no test_run and save_to_disk")
    for name in names:
        replace_attribute(undo, type(manager), name, _PerBatch(name, manager))


def plain_twin() -> Any:
    """A manager like the global one, but which does save to disk if that was asked for."""
    twin = type(global_manager())()
    vars(twin).update(_state(global_manager()))
    return twin


def leave_in_the_global_run(state: dict[str, Any]) -> None:
    """Users read a finished `evaluate()` from there. Under `deepeval test run`, stock adds its cases to the others."""
    shared, own = global_test_run(), state["test_run"]
    if not (shared and is_deepevals_cli()):
        vars(global_manager()).update(state)
    elif own:
        shared.test_cases += own.test_cases
        shared.conversational_test_cases += own.conversational_test_cases


def fields_of(test_run: Any) -> dict[str, Any]:
    """The run-level keys that cannot be worked out from the cases."""
    if test_run is None:
        return {}
    fields: dict[str, Any] = test_run.model_dump(by_alias=True, exclude_none=True, exclude=_FROM_CASES, warnings=False)
    if fields.get("official") is False and (is_official := find("get_test_run_official", "utils")):
        fields["official"] = bool(is_official())
    return fields


def mask_hyperparameters(test_run: Any) -> None:
    if test_run and test_run.hyperparameters:
        texts = {key: value for key, value in test_run.hyperparameters.items() if isinstance(value, str)}
        test_run.hyperparameters |= case_to_json(texts, Secrets.of_environment(), Strictness.DATA)


def hand_to_deepevals_cli(run: SavedRun) -> None:
    """After pytest, `deepeval test run` prints and uploads its global run: give that the cases of every process."""
    model = find("TestRun", "test_run")
    keeps_labels = "classifications" in find("LLMApiTestCase", "test_run").model_fields
    judged_by = (*_JUDGED_BY, "classifications") if keeps_labels else _JUDGED_BY
    document = run.as_written(without={"superseded_test_cases"})
    for name in ("testCases", "conversationalTestCases"):
        document[name] = [case for case in document[name] if any(map(case.get, judged_by))]
    global_manager().test_run = model.model_validate(document)
    global_manager().save_to_disk = True
