"""DeepEval's one global test run manager, given a state per `evaluate()` and kept off its temp file."""

from contextlib import AbstractContextManager, ExitStack
from contextvars import ContextVar
from typing import Any

from deepeval_ext.measuring.scopes import setting
from deepeval_ext.patches import _runs
from deepeval_ext.patching import Unavailable, replace_attribute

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

    def _state(self, manager: Any) -> dict[str, Any]:
        evaluation = _runs.current_evaluation() if manager is self._manager else None
        return evaluation.manager_state if evaluation and evaluation.manager_state else vars(manager)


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
