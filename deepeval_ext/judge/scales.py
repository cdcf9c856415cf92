"""The scale of a reply model's `score`."""

from typing import get_args

from pydantic import BaseModel


def scale_of(reply: type[BaseModel]) -> tuple[float, float]:
    field = reply.model_fields.get("score")
    if field is None:
        if hasattr(reply, "score"):
            return 0, 1
        raise TypeError(f"{reply.__name__} has no score. Give it a field or a property named `score`.")
    bounds: dict[str, float] = {
        end: value
        for rule in field.metadata
        for end in ("ge", "le", "gt", "lt")
        if (value := getattr(rule, end, None)) is not None
    }
    if options := [option for option in get_args(field.annotation) if type(option) in (int, float)]:  # a Literal
        bounds = {"ge": min(options), "le": max(options)}
    low, high = bounds.get("ge", 0), bounds.get("le", 1)
    # A bare int is likely to run from 1 to 5, and its worst score would be read as the best.
    undeclared = "le" not in bounds and field.annotation not in (float, bool)
    if undeclared or low >= high or bounds.keys() & {"gt", "lt"}:
        raise ValueError(f"{reply.__name__}.score needs both ends of its scale, as in Field(ge=1, le=5).")
    return low, high


def scale_instruction(reply: type[BaseModel]) -> str:
    field = reply.model_fields.get("score")
    if field is None or field.annotation is bool:
        return ""
    low, high = scale_of(reply)
    return f"\n\nGive a score from {low} to {high}."
