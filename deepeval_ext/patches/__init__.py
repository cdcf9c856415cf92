"""One module per patch, each ending in its `PATCH`: the only code that touches DeepEval's internals.

No module here imports deepeval at its top, so the patches can be listed without it.
"""

import pkgutil
from graphlib import TopologicalSorter
from importlib import import_module

from deepeval_ext.patching import Patch


def discover() -> list[Patch]:
    """Every patch, each after those that it needs."""
    modules = [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]
    patches = {patch.name: patch for patch in (import_module(f"{__name__}.{name}").PATCH for name in modules)}
    order = TopologicalSorter({name: patch.needs for name, patch in patches.items()}).static_order()
    return [patches[name] for name in order]
