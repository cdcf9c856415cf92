"""Pairing the items of two lists by a series of clues, the strongest first."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Generic, TypeVar

T = TypeVar("T")


class Strength(Enum):
    IDENTITY = auto()
    """Items whose keys differ never pair."""
    NAME = auto()
    """The same, but only where there is a choice: one item on each side pairs, though it was renamed."""
    HINT = auto()
    """Items with the same key pair first, and the rest are left to weaker clues."""
    WHOLE = auto()
    """A hint that counts only if it finds a partner for every item of the shorter list. Less may be chance."""


@dataclass(frozen=True)
class Clue(Generic[T]):
    key: Callable[[T], Hashable]
    """None stands for unknown, which speaks neither for a pair nor against it."""
    strength: Strength = Strength.HINT


def match(before: Sequence[T], after: Sequence[T], clues: Sequence[Clue[T]]) -> list[tuple[T, T]]:
    """Pairs in which no item appears twice. What no clue tells apart is paired in order."""
    if not before or not after:
        return []
    if not clues or (len(before) == len(after) == 1 and clues[0].strength is not Strength.IDENTITY):
        return list(zip(before, after, strict=False))
    clue, weaker = clues[0], clues[1:]
    old, new = _group(before, clue), _group(after, clue)
    old_unknown, new_unknown = old.pop(None, []), new.pop(None, [])
    alike = [(old[key], new[key]) for key in new if key in old]
    if clue.strength is Strength.WHOLE and sum(min(map(len, sides)) for sides in alike) < min(len(before), len(after)):
        alike = []
    pairs = [pair for sides in alike for pair in match(*sides, weaker)]
    if len(pairs) == min(len(before), len(after)):
        return pairs
    if clue.strength in (Strength.HINT, Strength.WHOLE):
        return pairs + match(*unpaired(before, after, pairs), weaker)
    if old_unknown:
        pairs += match(*unpaired(old_unknown, after, pairs), weaker)
    if new_unknown:
        old_known = [item for item in before if clue.key(item) is not None]
        pairs += match(*unpaired(old_known, new_unknown, pairs), weaker)
    return pairs


def unpaired(before: Sequence[T], after: Sequence[T], pairs: Sequence[tuple[T, T]]) -> tuple[list[T], list[T]]:
    old, new = {id(item) for item, _ in pairs}, {id(item) for _, item in pairs}
    return [item for item in before if id(item) not in old], [item for item in after if id(item) not in new]


def _group(items: Sequence[T], clue: Clue[T]) -> dict[Hashable, list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(clue.key(item), []).append(item)
    return groups
