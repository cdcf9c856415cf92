"""ToolCorrectness raises when it compares a call's arguments with `None`, which is the default for no arguments.

Here such a call matches none of the expected arguments, and an expected call that names none matches any, as in 4.3.7.
"""

from typing import Any

from deepeval_ext.patching import Call, Patch, Seam


def _compare(call: Call) -> Any:
    expected, given = call["dict1"], call["dict2"]
    return 1.0 if expected is None else call.proceed(dict2=given or {})


_RELEASES: dict[str, Any] = {"since": "2.9.7", "until": "4.3.1"}

PATCH = Patch(
    name="tool_arguments",
    purpose="A tool call with no arguments is scored, not an error",
    seams=(Seam("ToolCorrectnessMetric._compare_dicts", _compare, ("dict1", "dict2"), within="metrics", **_RELEASES),),
    **_RELEASES,
)
