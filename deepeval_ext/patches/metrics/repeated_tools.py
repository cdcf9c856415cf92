"""ToolCorrectness keeps the calls that it has matched in a set, in which two equal calls are one.

A tool that is expected twice and called twice scores 0.5. Here each call can be matched once.
"""

from typing import Any

import wrapt

from deepeval_ext.patching import Call, OverridingProxy, Patch, Seam


class _OneCall(wrapt.ObjectProxy):  # type: ignore[type-arg]
    """A tool call that is equal to no other."""

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)


def _match_each_call(call: Call) -> Any:
    return call.proceed_with_self(
        OverridingProxy(call.instance, tools_called=list(map(_OneCall, call.instance.tools_called)))
    )


PATCH = Patch(
    name="repeated_tools",
    purpose="A tool that is called twice, as expected, counts twice",
    seams=(
        Seam(
            "ToolCorrectnessMetric._calculate_non_exact_match_score", _match_each_call, within="metrics", since="2.9.7"
        ),
    ),
)
