"""How a case's metrics are named on screen, so that namesakes can be told apart."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

_LONGEST_VALUE = 60
_encode = json.JSONEncoder(ensure_ascii=False).encode


def labels(metrics: Sequence[tuple[str, Mapping[str, Any]]]) -> list[str]:
    """A label for each (name, params) of one case: the name, with the params in which its namesakes differ."""
    labelled = [_label(name, params, [p for n, p in metrics if n == name]) for name, params in metrics]
    if len(set(labelled)) == len(labelled):
        return labelled
    totals, seen = Counter(labelled), Counter[str]()
    numbered = []
    for label in labelled:
        seen[label] += 1
        numbered.append(label if totals[label] == 1 else f"{label} #{seen[label]}")
    return numbered


def _label(name: str, params: Mapping[str, Any], namesakes: list[Mapping[str, Any]]) -> str:
    if name == "Contains" and "expected_content" in params:
        return f"{name}({params['expected_content']})"
    differing = [key for key in params if any(key not in other or other[key] != params[key] for other in namesakes)]
    return f"{name}({', '.join(f'{key}={_short(params[key])}' for key in differing)})" if differing else name


def _short(value: Any) -> str:
    text = _encode(value)
    half = _LONGEST_VALUE // 2
    return text if len(text) <= _LONGEST_VALUE else f"{text[:half]}…{text[-half:]}"
