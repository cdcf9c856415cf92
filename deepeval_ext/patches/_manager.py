"""DeepEval's one global test run manager, given a state per `evaluate()` and kept off its temp file."""

import os
from contextlib import AbstractContextManager, ExitStack, suppress
from contextvars import ContextVar
from typing import Any

from deepeval_ext.measuring.scopes import setting
from deepeval_ext.patches import _runs
from deepeval_ext.patching import Unavailable, find, replace_attribute

_may_save = ContextVar("deepeval_ext.may_save", default=False)


class _PerRun:
    def __init__(self, name: str, manager: Any) -> None:
        self._name = name
        self._manager = manager

    def __get__(self, manager: Any, owner: Any = None) -> Any:
        if manager is None:
            return self
        if self._name == "save_to_disk" and manager is self._manager and not _may_save.get():
            return False
        return self._state(manager)[self._name]

    def __set__(self, manager: Any, value: Any) -> None:
        self._state(manager)[self._name] = value
        if self._name == "save_to_disk" and value:
            _make_deepevals_folder()

    def _state(self, manager: Any) -> dict[str, Any]:
        evaluation = _runs.current_evaluation() if manager is self._manager else None
        return evaluation.manager_state if evaluation and evaluation.manager_state else vars(manager)


def _make_deepevals_folder() -> None:
    """DeepEval's other files rely on the folder that saving the temp file would have made."""
    is_read_only, folder = find("is_read_only_env", "utils"), find("HIDDEN_DIR", "constants")
    if folder and not (is_read_only and is_read_only()):
        with suppress(OSError):
            os.makedirs(folder, exist_ok=True)


def isolate_manager(undo: ExitStack) -> None:
    manager = _runs.manager()
    names = vars(type(manager)())
    if not {"test_run", "save_to_disk"} <= names.keys():
        raise Unavailable("its TestRunManager has no test_run and save_to_disk")
    for name in names:
        replace_attribute(undo, type(manager), name, _PerRun(name, manager))


def saving_to_disk(allowed: bool) -> AbstractContextManager[None]:
    """Only inside this does the manager see its own `save_to_disk`."""
    return setting(_may_save, allowed)
