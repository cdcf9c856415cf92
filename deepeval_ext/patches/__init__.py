"""Fixes that stand alone: one module for each, in a folder for what it mends, and ending in its `PATCH`.

No module here imports deepeval at its top, so that the patches can be listed without it.
"""

import pkgutil
from graphlib import TopologicalSorter
from importlib import import_module

from deepeval_ext.patching import Patch


def discover() -> list[Patch]:
    """Every patch, each after those that it needs."""
    from deepeval_ext.live.patches import PATCHES  # which loads pydantic, so not before it is needed

    found = pkgutil.walk_packages(__path__, f"{__name__}.")
    modules = [module.name for module in found if not module.ispkg and "._" not in module.name]
    patches = {patch.name: patch for patch in (*PATCHES, *(import_module(name).PATCH for name in modules))}
    order = TopologicalSorter({name: patch.needs for name, patch in patches.items()}).static_order()
    return [patches[name] for name in order]
