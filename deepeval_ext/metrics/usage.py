"""The calls that a judge made, and what they add up to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class JudgeCall:
    """One request to a judge. What is not known is None, never zero."""

    model: str
    prompt: str
    reply: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    problem: str | None = None
    """Why the reply could not be used."""


def totals(calls: Sequence[JudgeCall]) -> dict[str, Any]:
    """`inputTokens`, `outputTokens` and `cost`."""
    # A request that got no reply used nothing; a reply whose price is unknown makes the total unknown.
    answered = [call for call in calls if call.input_tokens is not None or call.problem is None]
    columns: dict[str, list[Any]] = {
        "inputTokens": [call.input_tokens for call in answered],
        "outputTokens": [call.output_tokens for call in answered],
        "cost": [call.cost for call in answered],
    }
    return {name: sum(values) if values and None not in values else None for name, values in columns.items()}


def usage_attributes(metric: Any, calls: Sequence[JudgeCall]) -> dict[str, Any]:
    """The judge's name, tokens and cost, under the attribute names that DeepEval reads."""
    found: dict[str, Any] = {}
    if not metric.evaluation_model:
        found["evaluation_model"] = ", ".join(dict.fromkeys(call.model for call in calls))
    native = getattr(metric, "using_native_model", False)
    for name, total in zip(("input_tokens", "output_tokens", "evaluation_cost"), totals(calls).values(), strict=True):
        counted = (getattr(metric, name, None) or 0) if native else 0
        found[name] = None if total is None else total + counted
    return found
