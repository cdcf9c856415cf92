"""A conversation's turns, as a prompt shows them."""

from collections.abc import Iterator, Sequence
from typing import Any


def shown_turns(turns: Sequence[Any], details: Sequence[str]) -> list[dict[str, Any]]:
    """Each turn's role and content, and those of the `details` that it has. As JSON, no turn can pass for another."""
    return [shown for turn in turns for shown in _shown(turn, details)]


def _shown(turn: Any, details: Sequence[str]) -> Iterator[dict[str, Any]]:
    present = {name: value for name in details if (value := getattr(turn, name, None))}
    if hasattr(turn, "role"):
        yield {"role": turn.role, "content": turn.content, **present}
        return
    # In DeepEval 2, a turn is an LLMTestCase: a question with its answer.
    if turn.input:
        yield {"role": "user", "content": turn.input}
    if turn.actual_output is not None:
        yield {"role": "assistant", "content": turn.actual_output, **present}
