"""A metric that does not define `__name__` is called "Base Metric", so all such metrics add up to one.

Here it takes the name of its class.
"""

from contextlib import ExitStack
from typing import Any

from deepeval_ext.metrics.objects import metric_bases
from deepeval_ext.patching import Patch, Unavailable


def _class_name(metric: Any) -> str:
    return type(metric).__name__


def _set_getter(base: type, getter: Any) -> None:
    # Assigning `base.__name__` would rename the class, so the property is changed in place.
    vars(base)["__name__"].__init__(getter)
    base.__doc__ = base.__doc__  # any assignment makes CPython forget the getter that it inlined


def _setup(undo: ExitStack) -> None:
    for base in metric_bases:
        name = vars(base).get("__name__")
        if not isinstance(name, property):
            raise Unavailable(f"its {base.__name__} has no __name__ property")
        undo.callback(_set_getter, base, name.fget)
        _set_getter(base, _class_name)


PATCH = Patch(
    name="names",
    purpose="A metric with no name of its own takes its class's name",
    setup=_setup,
    needs=("measurements",),
)
