"""Did a constructor keep the value that it was handed, or convert it a second time?"""

from collections import Counter
from contextlib import suppress
from typing import Any

from deepeval_ext.metrics.objects import CONTAINERS, FUNCTIONS, is_immutable, is_users_class, parts


def is_alike(one: Any, other: Any) -> bool:
    """Whether they are one object, or one is a copy of the other as far as can be seen."""
    if one is other:
        return True
    ours, theirs = parts(one, into_functions=True), parts(other, into_functions=True)
    return len(ours) == len(theirs) and all(map(_is_equal_in_itself, ours, theirs))


def _is_equal_in_itself(one: Any, other: Any) -> bool:
    if one is other or type(one) is not type(other):
        return one is other
    kind: Any = type(one)
    if kind in CONTAINERS or kind in FUNCTIONS or is_users_class(kind) or kind.__eq__ is object.__eq__:
        return True  # what it holds is compared in its turn
    with suppress(Exception):
        equal = one == other
        while getattr(equal, "ndim", 0):  # arrays and tables are compared cell by cell
            equal = equal.all()
        return bool(equal)
    return False


def is_reordered(one: Any, other: Any) -> bool:
    """Whether they hold the same values, as a sample of a sample does."""
    ours, theirs = (Counter(filter(is_immutable, parts(each))) for each in (one, other))
    return type(one) is type(other) and type(one) in CONTAINERS and ours == theirs
