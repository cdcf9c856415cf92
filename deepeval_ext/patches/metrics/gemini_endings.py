"""DeepEval's `GeminiModel` does not look at why a reply ended.

One that was cut off or blocked is reported as invalid JSON, with the advice to use a better model. Here the error
names the cause.
"""

from typing import Any

from deepeval_ext.errors import NoScoreError
from deepeval_ext.patching import Call, Patch, Seam

_CUT_OFF = (
    "Gemini's reply was cut off at its token limit, which thinking counts towards. "
    'Raise it with GeminiModel(generation_kwargs={"max_output_tokens": ...}).'
)


def _cause(response: Any) -> str | None:
    if blocked := getattr(response.prompt_feedback, "block_reason", None):
        return f"Gemini blocked the prompt ({blocked.name})."
    ending = response.candidates[0].finish_reason if response.candidates else None
    if ending is None or ending.name == "STOP":
        return None
    return _CUT_OFF if ending.name == "MAX_TOKENS" else f"Gemini ended its reply early ({ending.name})."


def _note_the_ending(call: Call) -> Any:
    """The cost is all that reaches the metric from a reply that could not be parsed."""
    cost, response = call.proceed(), call["response"]
    if getattr(response, "parsed", "") is None and hasattr(cost, "__dict__") and (cause := _cause(response)):
        cost.unfinished_because = cause
    return cost


def _name_the_ending(call: Call) -> None:
    call.proceed()
    if cause := getattr(call["cost"], "unfinished_because", None):
        raise NoScoreError(f"{call['metric'].__name__} has no score: {cause}")


PATCH = Patch(
    name="gemini_endings",
    purpose="A reply of DeepEval's `GeminiModel` that was cut off or blocked is reported as that",
    seams=(
        Seam("GeminiModel._token_cost", _note_the_ending, ("response",), within="models", since="4.3.1"),
        Seam(
            "accrue_token_usage", _name_the_ending, ("metric", "cost"), within="metrics.utils.generation", since="4.3.1"
        ),
    ),
)
