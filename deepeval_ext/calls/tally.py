"""The calls that judges made, and what they add up to: for one result, and for a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass
class JudgeCall:
    """One request to a judge. What is not known is None, never zero."""

    model: str
    prompt: str
    reply: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    problem: str | None = None
    """Why there is no reply, or why it could not be used."""
    is_replayed: bool = False

    @property
    def is_answered(self) -> bool:
        return bool(self.reply) or self.input_tokens is not None


def totals(calls: Sequence[JudgeCall]) -> dict[str, Any]:
    """`inputTokens`, `outputTokens` and `cost`, each if it is known."""
    # A request that got no reply used nothing; a reply whose price is unknown makes the total unknown.
    answered = [call for call in calls if call.is_answered]
    columns: dict[str, list[Any]] = {
        "inputTokens": [call.input_tokens for call in answered],
        "outputTokens": [call.output_tokens for call in answered],
        "cost": [call.cost for call in answered],
    }
    return {name: sum(values) for name, values in columns.items() if values and None not in values}


def closing_line(tally: Mapping[str, float]) -> str | None:
    """`Judge calls: 12 sent ($0.0066), 108 replayed ($0.0594 saved)`."""
    sent, replayed, unpriced = (int(tally.get(name, 0)) for name in ("sent", "replayed", "unpriced"))
    if not (sent or replayed):
        return None
    cost = _dollars(tally.get("cost", 0))
    if unpriced:
        cost = "no known price" if unpriced == sent else f"{cost}, and {unpriced:,} with no known price"
    line = f"Judge calls: {sent:,} sent ({cost})"
    if replayed:
        line += f", {replayed:,} replayed"
    return f"{line} ({_dollars(tally['saved'])} saved)" if tally.get("saved") else line


def _dollars(amount: float) -> str:
    return "$0" if not amount else f"${amount:,.2f}" if amount >= 1 else f"${amount:.4f}"
