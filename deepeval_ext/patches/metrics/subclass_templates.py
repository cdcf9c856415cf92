"""A metric looks its prompts up under the name of its class, so a subclass of a built-in one finds none.

Here it gets those of the metric that it extends.
"""

from typing import Any

from deepeval_ext.patches.metrics._shared import built_in_behind
from deepeval_ext.patching import Args, Kwargs, Patch, Seam, find


def _inherit(wrapped: Any, metric: Any, args: Args, kwargs: Kwargs) -> Any:
    try:
        return wrapped(*args, **kwargs)
    except find("MetricTemplateNotFoundError", "templates"):
        if kwargs.get("template_class") or not (parent := built_in_behind(type(metric))):
            raise
    return wrapped(*args, **kwargs | {"template_class": parent})


PATCH = Patch(
    name="subclass_templates",
    purpose="A subclass of a built-in metric has its prompts",
    seams=(Seam("PromptMixin._get_prompt", _inherit, takes=("template_class",), within="metrics", since="4.3.1"),),
)
