"""Hyperparameters and groups in words. A long value, such as a prompt, is cut to the part that tells it apart."""

from collections.abc import Sequence

from deepeval_ext.analysis.summaries.groups import Group
from deepeval_ext.report.words import Words
from deepeval_ext.results.captions import differing_parts
from deepeval_ext.results.named_values import NamedValues, values_of

_LONGEST_VALUE = 40
_MOST_VALUES = 6
_MOST_NAMES = 6


def shortened(values: Sequence[str | None], words: Words) -> dict[str | None, str]:
    texts = [value for value in dict.fromkeys(values) if value is not None]
    parts = differing_parts(texts, _LONGEST_VALUE)
    return {None: words("none"), **{text: part or '""' for text, part in zip(texts, parts, strict=True)}}


def alternatives(values: Sequence[str | None], short: dict[str | None, str]) -> str:
    return " / ".join([*(short[value] for value in values[:_MOST_VALUES]), *["…"][: len(values) > _MOST_VALUES]])


def change(name: str, before: Sequence[str | None], after: Sequence[str | None], words: Words) -> str:
    """As in `model: big → small`."""
    short = shortened([*before[:_MOST_VALUES], *after[:_MOST_VALUES]], words)
    return words.quote(f"{name}: {alternatives(before, short)} → {alternatives(after, short)}", 400)


def hyperparameter_names(sets: Sequence[NamedValues], words: Words) -> list[str]:
    short = {name: shortened(values, words) for name, values in values_of(sets).items()}
    return [", ".join(f"{name}={short[name][value]}" for name, value in each[:_MOST_NAMES]) for each in sets]


def group_names(groups: Sequence[Group], key: str | None, words: Words) -> list[str]:
    """Not yet quoted."""
    short = shortened([group.value for group in groups], words)
    sets = hyperparameter_names([group.hyperparameters for group in groups], words)
    if key is None:
        return [hyperparameters or words("none" if len(groups) > 1 else "all_cases") for hyperparameters in sets]
    return [
        " · ".join(filter(None, (short[g.value], hyperparameters)))
        for g, hyperparameters in zip(groups, sets, strict=True)
    ]
