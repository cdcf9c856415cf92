"""The patch engine: what a patch is, and turning patches on and off."""

from deepeval_ext.patching.attributes import OverridingProxy, redirect_attribute, replace_attribute
from deepeval_ext.patching.calls import Call, do_nothing
from deepeval_ext.patching.declarations import Parameter, Patch, PatchError, PatchStatus, Seam, Symbol, Unavailable
from deepeval_ext.patching.engine import applied, incomplete_patches, is_applied
from deepeval_ext.patching.wrapping import when_imported, wrap

__all__ = [
    "Call",
    "OverridingProxy",
    "Parameter",
    "Patch",
    "PatchError",
    "PatchStatus",
    "Seam",
    "Symbol",
    "Unavailable",
    "applied",
    "do_nothing",
    "incomplete_patches",
    "is_applied",
    "redirect_attribute",
    "replace_attribute",
    "when_imported",
    "wrap",
]
