"""Changing a field of one of DeepEval's pydantic models after it was built."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, get_args

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from deepeval_ext.stock import is_deepevals


def set_field(undo: ExitStack, model: type[BaseModel], name: str, field: FieldInfo) -> None:
    """Add or replace a field until `undo` closes."""
    undo.callback(_set, model, name, model.model_fields.get(name))
    _set(model, name, field)


def _set(model: type[BaseModel], name: str, field: FieldInfo | None) -> None:
    if field is None:
        model.model_fields.pop(name, None)
    else:
        model.model_fields[name] = field
    # A model embeds the schemas of the models in its fields, so those that nest this one are rebuilt after it.
    nests = {model: True}
    model.model_rebuild(force=True)

    def rebuild_if_nesting(candidate: type[BaseModel]) -> bool:
        if candidate not in nests:
            nests[candidate] = False
            inner = [found for field in candidate.model_fields.values() for found in _models_in(field.annotation)]
            nests[candidate] = sum(map(rebuild_if_nesting, inner)) > 0
            if nests[candidate]:
                candidate.model_rebuild(force=True, raise_errors=False)
        return nests[candidate]

    for candidate in list(_subclasses(BaseModel)):
        if is_deepevals(candidate):
            rebuild_if_nesting(candidate)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type(BaseModel)):
        yield annotation
    for inner in get_args(annotation):
        yield from _models_in(inner)


def _subclasses(model: type[BaseModel]) -> Iterator[type[BaseModel]]:
    for subclass in model.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)
