"""How a case's metrics are named on screen, so that namesakes can be told apart."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

from deepeval_ext.results.saved_object import as_text

_CONTAINS = "Contains"
_LONGEST_VALUE = 60
_LONGEST_HINT = 24
_encode = json.JSONEncoder(ensure_ascii=False).encode


def needs_captions(names: Sequence[str]) -> bool:
    """Whether any caption would be more than its name. Most cases need none, and this is far cheaper."""
    return len(set(names)) < len(names) or _CONTAINS in names


def captions(metrics: Sequence[tuple[str, Mapping[str, Any]]]) -> list[str]:
    """A caption for each (name, params) of one case: the name, with the params in which its namesakes differ."""
    if not any(params for _, params in metrics):  # as in every case of a stock file
        return list(_numbered(tuple(name for name, _ in metrics)))
    return list(_numbered(tuple(_caption(name, own, [p for n, p in metrics if n == name]) for name, own in metrics)))


@lru_cache(maxsize=256)
def _numbered(captioned: tuple[str, ...]) -> tuple[str, ...]:
    totals, seen = Counter(captioned), Counter[str]()
    numbered = []
    for caption in captioned:
        seen[caption] += 1
        numbered.append(caption if totals[caption] == 1 else f"{caption} #{seen[caption]}")
    return tuple(numbered)


def _caption(name: str, params: Mapping[str, Any], namesakes: list[Mapping[str, Any]]) -> str:
    if name == _CONTAINS and "expected_content" in params:
        return f"{name}({params['expected_content']})"
    differing = _differing(params, namesakes)
    return f"{name}({', '.join(f'{key}={_short(params[key])}' for key in differing)})" if differing else name


def _differing(params: Mapping[str, Any], namesakes: Sequence[Mapping[str, Any]]) -> list[str]:
    return [key for key in params if any(key not in other or other[key] != params[key] for other in namesakes)]


def hints(namesakes: Sequence[Mapping[str, Any]]) -> list[str]:
    """For the params of each namesake, the few characters that tell it from the others where a caption will not fit."""
    values = [", ".join(as_text(params[key]) for key in _differing(params, namesakes)) for params in namesakes]
    parts = differing_parts(values, _LONGEST_HINT)
    return [part if part and parts.count(part) == 1 else f"{part} #{n}".strip() for n, part in enumerate(parts, 1)]


def differing_parts(texts: Sequence[str], longest: int) -> list[str]:
    """The texts cut to a length, each around the place where it parts from the one that is most like it."""
    shared = dict.fromkeys(texts, 0)
    for one, other in pairwise(sorted(shared)):  # the text that is most like another is its neighbour
        length = next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), len(one))
        shared[one], shared[other] = max(shared[one], length), length

    def cut(text: str) -> str:
        start = 0 if shared[text] < longest // 2 else min(shared[text] - longest // 4, len(text) - longest)
        return f"{'…' if start else ''}{text[start : start + longest]}{'…' if start + longest < len(text) else ''}"

    return [text if len(text) <= longest else cut(text) for text in texts]


def _short(value: Any) -> str:
    text = _encode(value)
    half = _LONGEST_VALUE // 2
    return text if len(text) <= _LONGEST_VALUE else f"{text[:half]}…{text[-half:]}"
