"""Copies of DeepEval's results that are fit to print: secrets masked, text made safe, and namesakes labelled."""

import copy
import re
from collections.abc import Callable, Set
from typing import Any

from rich.emoji import Emoji
from rich.markup import escape

from deepeval_ext.live.cleaning import MaskedTexts
from deepeval_ext.live.context import current_batch
from deepeval_ext.results.captions import captions
from deepeval_ext.results.credentials import MASK, Strictness
from deepeval_ext.results.secrets import Secrets
from deepeval_ext.results.values import case_to_json
from deepeval_ext.text import printable

NAMES = frozenset({"name", "label", "metrics_data", "classifications"})
"""The fields that a table of totals shows."""
_PRINTED = NAMES | {"input", "actual_output", "expected_output", "context", "retrieval_context", "role", "content"}
_PRINTED |= {"reason", "error", "evaluation_model", "expected_label", "user_id", "comments", "alias"}
_PRINTED |= {"test_cases", "conversational_test_cases", "turns", "tools_called"}
_EMOJI_CODE = re.compile(r":(?=([^\s:]+:))")


def as_markup(text: str) -> str:
    """Safe to hand to rich. Text that is safe already is returned as it is."""
    text = printable(text)
    if text.count(":") > 1:
        text = _EMOJI_CODE.sub(_defuse, text)
    return escape(text) if "[" in text or text.endswith("\\") else text


def _defuse(match: re.Match[str]) -> str:
    # rich turns `:100:` into a picture and has no escape for that; a word joiner, which has no width, stops it.
    code = f":{match[1]}"
    return ":" if Emoji.replace(code) == code else ":\u2060"


def masked(text: str) -> str:
    """As in the run file."""
    batch = current_batch()
    if batch and text in batch.state(MaskedTexts):
        return batch.state(MaskedTexts)[text]
    return (batch.secrets if batch else Secrets()).mask(text, Strictness.TEXT)


def shown(value: Any, convert: Callable[[str], str], label: bool = True, printed: Set[str] = _PRINTED) -> Any:
    """A result, or a list of them, with its text converted. What needs no change is not copied."""
    if isinstance(value, str):
        return convert(masked(value))
    if isinstance(value, list):
        items = [shown(item, convert, label, printed) for item in value]
        return value if all(new is old for new, old in zip(items, value, strict=True)) else items
    fields = getattr(value, "__dict__", {})
    changes = {}
    for name in fields.keys() & printed:
        if (item := fields[name]) is None:
            continue
        if name == "metrics_data" and label:
            item = labelled(item)
        elif name in ("input", "actual_output") and not isinstance(item, str):
            clean = str(case_to_json(item, Secrets()))  # a span's arguments, which DeepEval prints as `str` gives them
            item = clean if MASK in clean else str(item)
        if (new := shown(item, convert, label, printed)) is not fields[name]:
            changes[name] = new
    return changed(value, changes) if changes else value


def labelled(results: list[Any]) -> list[Any]:
    params = [(getattr(data, "extra", None) or {}).get("params") for data in results]
    names = captions([(data.name, p if isinstance(p, dict) else {}) for data, p in zip(results, params, strict=True)])
    if all(data.name == name for data, name in zip(results, names, strict=True)):
        return results
    return [changed(data, {"name": name}) for data, name in zip(results, names, strict=True)]


def changed(value: Any, changes: dict[str, Any]) -> Any:
    duplicate = copy.copy(value)
    vars(duplicate).update(changes)
    return duplicate
