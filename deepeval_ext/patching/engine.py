"""Turning patches on and off."""

import os
import sys
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

from deepeval_ext.patching.declarations import Patch, PatchError, PatchStatus, Seam, State, Unavailable
from deepeval_ext.patching.wrapping import Bindings, when_imported, wrap_seam

DISABLE = "DEEPEVAL_EXT_DISABLE"

_lock = threading.RLock()
_undo = ExitStack()
_statuses: dict[str, PatchStatus] = {}


def apply(patches: Sequence[Patch]) -> None:
    """Apply these, each of which comes after those that it needs. Until `revert`, a second call does nothing."""
    with _lock:
        if _statuses:
            return
        disabled = _disabled([patch.name for patch in patches])
        bindings, wrapped = Bindings(), set[Seam]()
        try:
            for patch in patches:
                if patch.name in disabled:
                    _set_status(patch, "off", f"by {DISABLE}")
                else:
                    _apply(patch, bindings, wrapped)
        except BaseException:
            revert()
            raise


def revert() -> None:
    with _lock:
        _undo.close()
        _statuses.clear()


def statuses() -> list[PatchStatus]:
    """Empty while the patches are off."""
    return list(_statuses.values())


def incomplete_patches() -> list[PatchStatus]:
    """The patches that this DeepEval needs, and has not got in full."""
    return [each for each in statuses() if each.state in ("partial", "unavailable")]


def is_applied(name: str) -> bool:
    return name in _statuses and _statuses[name].state in ("applied", "partial")


def applied() -> list[str]:
    return [name for name in _statuses if is_applied(name)]


def _set_status(patch: Patch, state: State, reason: str = "") -> None:
    _statuses[patch.name] = PatchStatus(patch.name, patch.purpose, state, reason)


def _release() -> str:
    return f"DeepEval {getattr(sys.modules['deepeval'], '__version__', 'of unknown version')}"


def _apply(patch: Patch, bindings: Bindings, wrapped: set[Seam]) -> None:
    for name in patch.needs:
        if not is_applied(name):
            return _set_status(patch, _statuses[name].state, f"it builds on {name}")
    deferred = [seam for seam in patch.seams if seam.deferred and seam.is_in_this_release]
    try:
        with ExitStack() as undo:
            found, faults = _wrap_seams([seam for seam in patch.seams if not seam.deferred], bindings, wrapped, undo)
            if not (patch.is_in_this_release and (found or deferred or patch.setup)):
                return _set_status(patch, "not needed", "this DeepEval does not have the fault")
            for symbol in patch.uses:
                symbol.resolve()
            if patch.setup:
                patch.setup(undo)
            _undo.push(undo.pop_all())
    except Exception as error:
        cause = str(error) if isinstance(error, Unavailable) else f"{type(error).__name__}: {error}"
        if patch.required:
            raise PatchError(
                f'deepeval-ext cannot apply its "{patch.name}" patch to {_release()}: {cause}. '
                f"Install a DeepEval that patches.md lists, or set {DISABLE}={patch.name} to run without the patch."
            ) from error
        return _set_status(patch, "unavailable", f"{_release()}: {cause}")
    wrapped.update(found)
    _set_status(patch, "applied")
    for fault in faults:
        _note_fault(patch, fault)
    for seam in deferred:
        when_imported(_undo, f"deepeval.{seam.within}", partial(_wrap_deferred, patch, seam))
    return None


def _wrap_seams(
    seams: list[Seam], bindings: Bindings, wrapped: set[Seam], undo: ExitStack
) -> tuple[list[Seam], list[str]]:
    """The seams that are now wrapped, and what is wrong with the others that should have been."""
    found, faults = [], []
    for seam in seams:
        try:
            if seam not in wrapped:
                wrap_seam(undo, seam, bindings)
            found.append(seam)
        except Unavailable as fault:
            if seam.is_in_this_release and seam.essential:
                raise
            faults += [str(fault)] * seam.is_in_this_release
    if faults and not found:
        raise Unavailable("; ".join(faults))
    return found, faults


def _wrap_deferred(patch: Patch, seam: Seam, undo: ExitStack, _module: object) -> None:
    try:
        wrap_seam(undo, seam)
    except Unavailable as fault:
        _note_fault(patch, str(fault))


def _note_fault(patch: Patch, fault: str) -> None:
    earlier = _statuses[patch.name].reason
    _set_status(patch, "partial", f"{earlier}; {fault}" if earlier else f"{_release()}: {fault}")


def _disabled(names: list[str]) -> set[str]:
    asked = {name.strip().lower() for name in os.environ.get(DISABLE, "").split(",")} - {""}
    if unknown := sorted(asked - {"all", *names}):
        raise PatchError(f"{DISABLE} names {', '.join(unknown)}, but the choices are all, {', '.join(names)}.")
    return set(names) if "all" in asked else asked
