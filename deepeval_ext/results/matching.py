"""Pairing the items of two lists by a series of traits, the strongest first."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Generic, TypeVar

T = TypeVar("T")
Keys = tuple[Hashable, ...]


class Strength(Enum):
    REQUIRED = auto()
    """Items that differ in it never pair."""
    DECIDES = auto()
    """The same, but a key that changed for all the items alike, as in a renaming, is ignored."""
    PREFERRED = auto()
    """Like `DECIDES`, but the items that it leaves unpaired go on to the next trait."""


@dataclass(frozen=True)
class Trait(Generic[T]):
    keys: Callable[[T], Keys | None]
    """None stands for unknown, which speaks neither for a pair nor against it."""
    strength: Strength = Strength.PREFERRED


def match(
    before: Sequence[T], after: Sequence[T], traits: Sequence[Trait[T]], *, by_order: bool = True
) -> list[tuple[T, T]]:
    """Pairs in which no item appears twice. Items that no trait tells apart pair `by_order`, or else not at all."""
    if not before or not after:
        return []
    is_single = len(before) == len(after) == 1
    if not traits or (is_single and traits[0].strength is not Strength.REQUIRED):
        return list(zip(before, after, strict=False)) if by_order or is_single else []
    trait, *weaker = traits
    if is_single:  # the usual case, which needs no sorting into groups
        was, now = trait.keys(before[0]), trait.keys(after[0])
        return match(before, after, weaker) if was == now or None in (was, now) else []
    old, new = _by_keys(before, after, trait)
    rest: list[tuple[Sequence[T], Sequence[T]]]
    if trait.strength is Strength.PREFERRED:
        rest = [(before, after)] if len(old.keys() | new.keys()) > 1 else []
    else:
        rest = [(old.pop(None, []), after), ([item for items in old.values() for item in items], new.pop(None, []))]
    pairs = [pair for keys in new for pair in match(old.get(keys, ()), new[keys], weaker, by_order=by_order)]
    for sides in filter(all, rest):
        pairs += match(*unpaired(*sides, pairs), weaker, by_order=by_order)
    return pairs


def unpaired(before: Sequence[T], after: Sequence[T], pairs: Sequence[tuple[T, T]]) -> tuple[list[T], list[T]]:
    old, new = {id(item) for item, _ in pairs}, {id(item) for _, item in pairs}
    return [item for item in before if id(item) not in old], [item for item in after if id(item) not in new]


def _by_keys(before: Sequence[T], after: Sequence[T], trait: Trait[T]) -> list[dict[Keys | None, list[T]]]:
    old, new = list(map(trait.keys, before)), list(map(trait.keys, after))
    ignored = set() if trait.strength is Strength.REQUIRED else _exclusive_keys(old, new) | _exclusive_keys(new, old)
    sides: list[dict[Keys | None, list[T]]] = [{}, {}]
    for groups, items, found in zip(sides, (before, after), (old, new), strict=True):
        for item, keys in zip(items, found, strict=True):
            groups.setdefault(keys and tuple(key for key in keys if key not in ignored), []).append(item)
    return sides


def _exclusive_keys(side: list[Keys | None], other: list[Keys | None]) -> set[Hashable]:
    """The keys that every item of one side has, and none of the other."""
    return set(side[0] or ()).intersection(*(keys or () for keys in side)).difference(*filter(None, other))
