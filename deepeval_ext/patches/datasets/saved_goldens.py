"""Some goldens do not come back from `save_as` as they went in.

A context with a "|" in it becomes several, a retrieved context of several lines loses its source, and some fields are
not written at all. Here the contexts come back whole, and a warning names the fields that the file lacks.

Such contexts are saved as a JSON list, which from a CSV only the `csv_loading` patch reads back.
"""

import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from typing import Any

from deepeval_ext.patches.datasets._contexts import BAR, Unjoined
from deepeval_ext.patching import Call, Patch, Seam, Symbol, replace_attribute

_SERIALIZE = Symbol("serialize_retrieval_context", "dataset", since="4.3.1")
_MARKER = Symbol("_RETRIEVED_CONTEXT_MARKER", "dataset.utils", since="4.3.1")
_OF_A_GOLDEN = ("expected_labels", "token_cost", "input_token_count", "output_token_count")
_OF_A_VOICE_TURN = ("audio", "interrupted", "latency_ms", "provider_transcript")


def _join_unless_lossy(parameter: str, call: Call) -> Any:
    contexts = [str(each) for each in _SERIALIZE.value(call[parameter]) or ()]
    return Unjoined(contexts) if any(BAR in context for context in contexts) else call.proceed()


def _not_saved(golden: Any, file_type: str) -> Iterator[str]:
    yield from (name for name in _OF_A_GOLDEN if getattr(golden, name, None))
    for turn in getattr(golden, "turns", None) or ():
        yield from (f"a turn's {name}" for name in _OF_A_VOICE_TURN if getattr(turn, name, None) is not None)
    if file_type == "csv" and hasattr(golden, "scenario"):
        if getattr(golden, "expected_tools", None):
            yield "expected_tools"
        persona = getattr(golden, "persona", None)
        if persona and persona.model_dump(exclude_defaults=True).keys() - {"characteristics"}:
            yield "persona"
    if file_type != "json" and not _SERIALIZE.is_in_this_release:
        contexts = [*(golden.context or ()), *(getattr(golden, "retrieval_context", None) or ())]
        yield from (f'a context with "{BAR}" in it' for context in contexts if BAR in context)


def _name_what_is_lost(call: Call) -> Any:
    dataset = call.instance
    path, file_type = call.proceed(), call["file_type"]
    if lost := sorted({name for golden in dataset.goldens for name in _not_saved(golden, file_type)}):
        warnings.warn(f"These will not come back from the dataset's {file_type} file: {', '.join(lost)}.", stacklevel=3)
    return path


def _setup(undo: ExitStack) -> None:
    if marker := _MARKER.value:
        replace_attribute(
            undo, import_module("deepeval.dataset.utils"), _MARKER.name, re.compile(marker.pattern, re.DOTALL)
        )


PATCH = Patch(
    name="saved_goldens",
    purpose="Contexts come back from `save_as` as they were, and what it leaves out is named",
    seams=(
        Seam("join_context", partial(_join_unless_lossy, "context"), ("context",), since="4.3.1"),
        Seam(
            "join_retrieval_context",
            partial(_join_unless_lossy, "retrieval_context"),
            ("retrieval_context",),
            since="4.3.1",
        ),
        Seam("EvaluationDataset.save_as", _name_what_is_lost, ("file_type",), within="dataset"),
    ),
    setup=_setup,
    uses=(_SERIALIZE, _MARKER),
)
