"""DeepEval gives each case a copy of each metric, rebuilt from the attributes named like constructor arguments.

An argument stored under another name falls back to its default, or is missing, and the copy judges by a
configuration that nobody wrote. Here the copy is made from the recorded constructor call and the edits since.
"""

from typing import Any

from deepeval_ext.measuring.instrument import instrument
from deepeval_ext.measuring.objects import is_metric
from deepeval_ext.measuring.scopes import blueprint_of
from deepeval_ext.patching import Args, Kwargs, Patch, Seam, argument


def _copy_metrics(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    copies = []
    for metric in argument(wrapped, args, kwargs, "metrics"):
        if is_metric(metric):
            instrument(type(metric))
            copies.append(blueprint_of(metric).build())
        else:
            copies += wrapped([metric])
    return copies


PATCH = Patch(
    name="copying",
    purpose="A metric's copies keep its configuration, whatever its attributes are called",
    seams=(Seam("copy_metrics", _copy_metrics, takes=("metrics",)),),
    needs=("measurements",),
    required=True,
)
