"""Turning the layer on and off: hands the engine its patches once DeepEval is imported."""

import wrapt

from deepeval_ext import patches
from deepeval_ext.patching import PatchStatus, engine

_is_wanted = False


def apply() -> None:
    """Turn the patches on, now or as soon as DeepEval is imported. A second call does nothing."""
    global _is_wanted
    _is_wanted = True
    wrapt.register_post_import_hook(_apply_if_wanted, "deepeval")


def revert() -> None:
    """Turn the patches off. A second call does nothing."""
    global _is_wanted
    _is_wanted = False
    engine.revert()


def status() -> list[PatchStatus]:
    """Each patch with its state and, if it is not applied, why."""
    return engine.statuses() or [
        PatchStatus(patch.name, patch.purpose, "waiting", "deepeval is not imported yet")
        if _is_wanted
        else PatchStatus(patch.name, patch.purpose, "off", "reverted")
        for patch in patches.discover()
    ]


def _apply_if_wanted(_deepeval: object) -> None:
    if _is_wanted:
        engine.apply(patches.discover())
