"""DeepEval's one global test run manager, given a state for each `evaluate()` and kept off its temp file."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from deepeval_ext.live.context import current_batch
from deepeval_ext.live.runs.destinations import make_deepevals_folder
from deepeval_ext.patching import Symbol, Unavailable, redirect_attribute, replace_attribute
from deepeval_ext.results.case import CONTESTANTS
from deepeval_ext.results.credentials import Strictness
from deepeval_ext.results.run import SavedRun
from deepeval_ext.results.secrets import Secrets
from deepeval_ext.results.values import case_to_json

_MANAGER = Symbol("global_test_run_manager", "test_run")
_IS_DEEPEVALS_CLI = Symbol("get_is_running_deepeval", "utils")
_IS_OFFICIAL = Symbol("get_test_run_official", "utils", since="4.3.1")
_TEST_RUN = Symbol("TestRun", "test_run")
_API_CASE = Symbol("LLMApiTestCase", "test_run")
SYMBOLS = (_MANAGER, _IS_DEEPEVALS_CLI, _IS_OFFICIAL, _TEST_RUN, _API_CASE)

_FROM_CASES = {"test_cases", "conversational_test_cases", "metrics_scores", "trace_metrics_scores"}
_FROM_CASES |= {"test_passed", "test_failed", "evaluation_cost", "run_duration"}
_JUDGED_BY = ("metricsData", "trace", "expectationsData")  # DeepEval's run holds no case that has none of these


@dataclass
class OwnTestRun:
    """An `evaluate()` has a DeepEval test run to itself. For any other batch this stays empty."""

    source: str | None = None
    """Its name in the journal."""
    manager_attributes: dict[str, Any] | None = None
    hyperparameters: dict[str, Any] = field(default_factory=dict)
    has_its_own_file: bool = False
    """The batch's run ends when the batch does."""


def global_manager() -> Any:
    return _MANAGER.value


def global_test_run() -> Any:
    """The one that code outside any `evaluate()` sees, or None."""
    return vars(global_manager())["test_run"]


def is_deepevals_cli() -> bool:
    return bool(_IS_DEEPEVALS_CLI.value())


def _state(manager: Any) -> dict[str, Any]:
    batch = current_batch() if manager is global_manager() else None
    return (batch and batch.state(OwnTestRun).manager_attributes) or vars(manager)


def _saves_to_disk(manager: Any) -> bool:
    return manager is not global_manager() and vars(manager)["save_to_disk"]


def _ask_to_save_to_disk(manager: Any, is_wanted: bool) -> None:
    _state(manager)["save_to_disk"] = is_wanted
    if is_wanted:
        make_deepevals_folder()


def isolate(undo: ExitStack) -> None:
    cls = type(global_manager())
    names = vars(cls())
    if not {"test_run", "save_to_disk"} <= names.keys():
        raise Unavailable("its TestRunManager has no test_run and save_to_disk")
    for name in names:
        redirect_attribute(undo, cls, name, _state)
    replace_attribute(undo, cls, "save_to_disk", property(_saves_to_disk, _ask_to_save_to_disk))


def plain_twin() -> Any:
    """A manager like the global one, but which does save to disk if that was asked for."""
    twin = type(global_manager())()
    vars(twin).update(_state(global_manager()))
    return twin


def copy_into_the_global_run(evaluated: OwnTestRun) -> None:
    """Users read a finished `evaluate()` from there. Under `deepeval test run`, stock adds its cases to the others."""
    assert evaluated.manager_attributes
    shared, own = global_test_run(), evaluated.manager_attributes["test_run"]
    if not (shared and is_deepevals_cli()):
        vars(global_manager()).update(evaluated.manager_attributes)
    elif own:
        shared.test_cases += own.test_cases
        shared.conversational_test_cases += own.conversational_test_cases


def fields_of(test_run: Any) -> dict[str, Any]:
    """The run-level keys that cannot be worked out from the cases."""
    if test_run is None:
        return {}
    fields: dict[str, Any] = test_run.model_dump(by_alias=True, exclude_none=True, exclude=_FROM_CASES, warnings=False)
    if fields.get("official") is False and _IS_OFFICIAL.value:
        fields["official"] = bool(_IS_OFFICIAL.value())
    return fields


def mask_hyperparameters(test_run: Any) -> None:
    if test_run and test_run.hyperparameters:
        texts = {key: value for key, value in test_run.hyperparameters.items() if isinstance(value, str)}
        test_run.hyperparameters |= case_to_json(texts, Secrets.of_environment(), Strictness.DATA)


def _is_arena_case(case: dict[str, Any]) -> bool:
    """DeepEval prints and uploads an arena by itself, apart from its run."""
    return any(CONTESTANTS in (result.get("extra") or ()) for result in case.get("metricsData") or ())


def hand_to_deepevals_cli(run: SavedRun) -> None:
    """After pytest, `deepeval test run` prints and uploads its global run: give that the cases of every process."""
    keeps_labels = "classifications" in _API_CASE.value.model_fields
    judged_by = (*_JUDGED_BY, "classifications") if keeps_labels else _JUDGED_BY
    document = run.as_written(without={"superseded_test_cases"})
    for name in ("testCases", "conversationalTestCases"):
        document[name] = [case for case in document[name] if any(map(case.get, judged_by)) and not _is_arena_case(case)]
    global_manager().test_run = _TEST_RUN.value.model_validate(document)
    global_manager().save_to_disk = True
