"""What did a constructor make of a value: keep it, convert it a second time, or draw a sample from it?"""

from collections import Counter
from contextlib import suppress
from typing import Any

from deepeval_ext.metrics.objects import is_container, is_metric, is_users_object, is_value, parts


def is_alike(kept: Any, handed: Any) -> bool:
    """Whether `kept` is `handed`, or a copy of it as far as can be seen."""
    if kept is handed:
        return True
    ours, theirs = parts(kept, into=_is_data), parts(handed, into=_is_data)
    return len(ours) == len(theirs) and all(map(_is_alike_in_itself, ours, theirs))


def is_reordered(kept: Any, handed: Any) -> bool:
    """Whether they hold the same values, as a sample of a sample does."""
    return type(kept) is type(handed) and is_container(kept) and _values(kept) == _values(handed)


def is_drawn_from(value: Any, pool: Any) -> bool:
    """Whether `value` is nothing but some of the values in `pool`, as a sample of it or a choice from it is."""
    is_data = all(is_value(part) or is_container(part) for part in parts(value, into=is_container))
    return is_data and bool(drawn := _values(value)) and drawn.keys() <= _values(pool).keys()


def _values(container: Any) -> Counter[Any]:
    return Counter(filter(is_value, parts(container, into=_is_data)))


def _compares_by_identity(kind: Any) -> bool:
    return kind.__eq__ is object.__eq__


def _is_data(value: Any) -> bool:
    return not callable(value) and not is_metric(value)


def _is_alike_in_itself(kept: Any, handed: Any) -> bool:
    if kept is handed or type(kept) is not type(handed):
        return kept is handed
    if callable(kept):
        return not any(part is handed for part in parts(kept))  # else it was decorated again
    if is_container(kept) or is_users_object(kept) or _compares_by_identity(type(kept)):
        return True  # what it holds is compared in its turn
    with suppress(Exception):
        equal = kept == handed
        while getattr(equal, "ndim", 0):  # arrays and tables are compared cell by cell
            equal = equal.all()
        return bool(equal)
    return False
