"""A metric looks its prompts up under the name of its class, so a subclass of a built-in one finds none.

Here it gets those of the metric that it extends.
"""

from typing import Any

from deepeval_ext.metrics.objects import built_in_base_name
from deepeval_ext.patching import Call, Patch, Seam, Symbol

_NOT_FOUND = Symbol("MetricTemplateNotFoundError", "templates", since="4.3.1")


def _inherit(call: Call) -> Any:
    metric = call.instance
    try:
        return call.proceed()
    except _NOT_FOUND.value:
        if call["template_class"] or not (parent := built_in_base_name(type(metric))):
            raise
    return call.proceed(template_class=parent)


PATCH = Patch(
    name="subclass_templates",
    purpose="A subclass of a built-in metric has its prompts",
    seams=(Seam("PromptMixin._get_prompt", _inherit, takes=("template_class",), within="metrics", since="4.3.1"),),
    uses=(_NOT_FOUND,),
)
