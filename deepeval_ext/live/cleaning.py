"""DeepEval's case, with its secrets masked and its free-form values made JSON. This is the only form that is saved."""

from enum import Enum
from typing import Any, TypeVar

from pydantic import BaseModel

from deepeval_ext.live.context import LiveCase
from deepeval_ext.metrics.objects import per_class
from deepeval_ext.results.credentials import Strictness
from deepeval_ext.results.values import case_to_json
from deepeval_ext.stock import is_deepevals

T = TypeVar("T")

_KEPT_AS_THEY_ARE = {"extra", "expectations", "images_mapping", "multimodal_input", "multimodal_input_actual_output"}
_STRICTNESS = {"error": Strictness.ADDED, "output": Strictness.DATA}
_LISTS_OF_TEXT = {"context", "retrieval_context", "tags"}
_PLAIN = {type(None), bool, int, float}


class MaskedTexts(dict[str, str]):
    """Each text of a batch that was saved with a secret masked, so that it can be printed the same way."""


def as_saved(value: T, case: LiveCase) -> T:
    """The value with its secrets masked, and fit for JSON. What needs no change is not copied."""
    known = case.secrets.values
    result: T = _as_saved(value, "", case)
    # A secret that is first met in the metadata may be quoted in a field that came before it.
    return result if case.secrets.values is known else _as_saved(value, "", case)


def _as_saved(value: Any, name: str, case: LiveCase) -> Any:
    kind = type(value)
    if isinstance(value, str) and not isinstance(value, Enum):
        if (masked := case.secrets.mask(value, _STRICTNESS.get(name, Strictness.TEXT))) == value:
            return value
        case.batch.state(MaskedTexts)[value] = masked
        return masked
    if _is_deepevals_model(kind):
        changes = {}
        for field, item in vars(value).items():
            is_kept = type(item) in _PLAIN or field in _KEPT_AS_THEY_ARE
            if not is_kept and (new := _as_saved(item, field, case)) is not item:
                changes[field] = new
        return value.model_copy(update=changes) if changes else value
    if isinstance(value, Enum | float):
        return value
    if kind is list and all(
        _is_deepevals_model(type(item)) or (name in _LISTS_OF_TEXT and type(item) is str) for item in value
    ):
        items = [_as_saved(item, name, case) for item in value]
        return value if all(new is old for new, old in zip(items, value, strict=True)) else items
    return case_to_json(value, case.secrets)


@per_class
def _is_deepevals_model(kind: type) -> bool:
    return issubclass(kind, BaseModel) and is_deepevals(kind)
