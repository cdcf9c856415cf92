"""Turning the patches on and off."""

import os
import sys
import threading
from contextlib import ExitStack
from importlib import import_module

import wrapt

from deepeval_ext.patching.declarations import Patch, PatchError, PatchStatus, State, Unavailable
from deepeval_ext.patching.targets import Bindings, Wrapping

DISABLE = "DEEPEVAL_EXT_DISABLE"

_lock = threading.RLock()
_wanted = False
_undo = ExitStack()
_outcomes: dict[str, tuple[State, str]] = {}


def apply() -> None:
    """Turn the patches on, now or as soon as DeepEval is imported. A second call does nothing."""
    global _wanted
    _wanted = True
    wrapt.register_post_import_hook(_apply_all, "deepeval")


def revert() -> None:
    """Turn the patches off. A second call does nothing."""
    global _wanted
    with _lock:
        _wanted = False
        _undo.close()
        _outcomes.clear()


def status() -> list[PatchStatus]:
    """Each patch with its state and, if it is not applied, why."""
    idle: tuple[State, str] = ("waiting", "deepeval is not imported yet") if _wanted else ("off", "reverted")
    return [PatchStatus(patch.name, patch.purpose, *_outcomes.get(patch.name, idle)) for patch in declared()]


def is_applied(name: str) -> bool:
    return name in _outcomes and _outcomes[name][0] == "applied"


def declared() -> list[Patch]:
    """Every patch, each after those that it needs."""
    patches: list[Patch] = import_module("deepeval_ext.patches").discover()
    return patches


def _apply_all(_deepeval: object) -> None:
    with _lock:
        if not _wanted or _outcomes:
            return
        patches = declared()
        disabled = _disabled([patch.name for patch in patches])
        bindings = Bindings()
        try:
            for patch in patches:
                _outcomes[patch.name] = ("off", f"by {DISABLE}") if patch.name in disabled else _apply(patch, bindings)
        except BaseException:
            revert()
            raise


def _apply(patch: Patch, bindings: Bindings) -> tuple[State, str]:
    for name in patch.needs:
        if not is_applied(name):
            return _outcomes[name][0], f"it builds on {name}"
    try:
        if not patch.needed():
            return "not needed", "this DeepEval does not have the fault"
        with ExitStack() as undo:
            for seam in patch.seams:
                Wrapping(seam, bindings, undo)
            if patch.setup:
                patch.setup(undo)
            _undo.push(undo.pop_all())
    except Exception as error:
        cause = str(error) if isinstance(error, Unavailable) else f"{type(error).__name__}: {error}"
        version = getattr(sys.modules["deepeval"], "__version__", "of unknown version")
        if patch.required:
            raise PatchError(
                f'deepeval-ext cannot apply its "{patch.name}" patch to DeepEval {version}: {cause}. '
                f"Install a DeepEval that patches.md lists, or set {DISABLE}={patch.name} to run without the patch."
            ) from error
        return "unavailable", f"DeepEval {version}: {cause}"
    return "applied", ""


def _disabled(names: list[str]) -> set[str]:
    asked = {name.strip().lower() for name in os.environ.get(DISABLE, "").split(",")} - {""}
    if unknown := sorted(asked - {"all", *names}):
        raise PatchError(f"{DISABLE} names {', '.join(unknown)}, but the choices are all, {', '.join(names)}.")
    return set(names) if "all" in asked else asked
