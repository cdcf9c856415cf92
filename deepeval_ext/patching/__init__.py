"""The patch engine: what a patch is, and turning the patches on and off."""

from deepeval_ext.patching.declarations import Args, Kwargs, Patch, PatchError, PatchStatus, Seam, Unavailable
from deepeval_ext.patching.engine import applied, apply, is_applied, revert, shortfalls, status
from deepeval_ext.patching.targets import argument, call_with, find, replace_attribute, when_imported

__all__ = [
    "Args",
    "Kwargs",
    "Patch",
    "PatchError",
    "PatchStatus",
    "Seam",
    "Unavailable",
    "applied",
    "apply",
    "argument",
    "call_with",
    "find",
    "is_applied",
    "replace_attribute",
    "revert",
    "shortfalls",
    "status",
    "when_imported",
]
