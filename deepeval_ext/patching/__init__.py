"""The patch engine: what a patch is, and turning patches on and off."""

from deepeval_ext.patching.calls import Call
from deepeval_ext.patching.declarations import Parameter, Patch, PatchError, PatchStatus, Seam, Symbol, Unavailable
from deepeval_ext.patching.engine import applied, incomplete_patches, is_applied
from deepeval_ext.patching.wrapping import replace_attribute, when_imported, wrap

__all__ = [
    "Call",
    "Parameter",
    "Patch",
    "PatchError",
    "PatchStatus",
    "Seam",
    "Symbol",
    "Unavailable",
    "applied",
    "incomplete_patches",
    "is_applied",
    "replace_attribute",
    "when_imported",
    "wrap",
]
