"""Turning the patches on and off."""

import os
import sys
import threading
from contextlib import ExitStack
from importlib import import_module

import wrapt

from deepeval_ext.patching.declarations import Patch, PatchError, PatchStatus, Seam, State, Unavailable
from deepeval_ext.patching.targets import Bindings, Wrapping
from deepeval_ext.stock import installed_release, release_number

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


def shortfalls() -> list[PatchStatus]:
    """The patches that this DeepEval needs, and has not got in full."""
    return [PatchStatus(name, "", *end) for name, end in _outcomes.items() if end[0] in ("partial", "unavailable")]


def is_applied(name: str) -> bool:
    return name in _outcomes and _outcomes[name][0] in ("applied", "partial")


def applied() -> list[str]:
    return [name for name in _outcomes if is_applied(name)]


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
        bindings, wrapped = Bindings(), set[Seam]()
        try:
            for patch in patches:
                is_off = patch.name in disabled
                _outcomes[patch.name] = ("off", f"by {DISABLE}") if is_off else _apply(patch, bindings, wrapped)
        except BaseException:
            revert()
            raise


def _apply(patch: Patch, bindings: Bindings, wrapped: set[Seam]) -> tuple[State, str]:
    for name in patch.needs:
        if not is_applied(name):
            return _outcomes[name][0], f"it builds on {name}"
    version = getattr(sys.modules["deepeval"], "__version__", "of unknown version")
    try:
        with ExitStack() as undo:
            found, faults = _wrap_seams(patch, bindings, wrapped, undo)
            if (patch.seams and not found) or installed_release() < release_number(patch.since):
                return "not needed", "this DeepEval does not have the fault"
            if patch.setup:
                patch.setup(undo)
            _undo.push(undo.pop_all())
    except Exception as error:
        cause = str(error) if isinstance(error, Unavailable) else f"{type(error).__name__}: {error}"
        if patch.required:
            raise PatchError(
                f'deepeval-ext cannot apply its "{patch.name}" patch to DeepEval {version}: {cause}. '
                f"Install a DeepEval that patches.md lists, or set {DISABLE}={patch.name} to run without the patch."
            ) from error
        return "unavailable", f"DeepEval {version}: {cause}"
    wrapped.update(found)
    return ("partial", f"DeepEval {version}: {'; '.join(faults)}") if faults else ("applied", "")


def _wrap_seams(patch: Patch, bindings: Bindings, wrapped: set[Seam], undo: ExitStack) -> tuple[list[Seam], list[str]]:
    """The patch's seams that are now wrapped, and what is wrong with the others that should have been."""
    found, faults = [], []
    for seam in patch.seams:
        try:
            if seam not in wrapped:
                Wrapping(seam, bindings, undo)
            found.append(seam)
        except Unavailable as fault:
            if seam.is_due and seam.essential:
                raise
            faults += [str(fault)] * seam.is_due
    if faults and not found:
        raise Unavailable("; ".join(faults))
    return found, faults


def _disabled(names: list[str]) -> set[str]:
    asked = {name.strip().lower() for name in os.environ.get(DISABLE, "").split(",")} - {""}
    if unknown := sorted(asked - {"all", *names}):
        raise PatchError(f"{DISABLE} names {', '.join(unknown)}, but the choices are all, {', '.join(names)}.")
    return set(names) if "all" in asked else asked
