"""What a run says about a pytest test: its ID and parameters on its cases, and its scores in JUnit XML."""

from collections import defaultdict
from collections.abc import Iterator
from enum import Enum
from typing import Any

import pytest

from deepeval_ext.results.case import PytestItem, SavedCase
from deepeval_ext.results.credentials import MASK
from deepeval_ext.results.secrets import Secrets
from deepeval_ext.results.values import params_to_json

_REPEAT = "__pytest_repeat_step_number"
_LONGEST_PARAM = 200
_Positions = dict[tuple[Any, str], dict[int, int]]
"""For a parameter of a test function, the position of each of its values, by the value's ID."""
_POSITIONS = pytest.StashKey[_Positions]()
_POSITION = pytest.StashKey[int]()


def params_of(item: pytest.Item) -> dict[str, Any]:
    return item.callspec.params if hasattr(item, "callspec") else {}


def function_of(item: Any) -> tuple[Any, str]:
    """Equal for the parametrised cases of one test function."""
    return item.parent, item.originalname


def position_of(item: pytest.Item) -> int:
    if _POSITION not in item.stash:
        for position, each in enumerate(item.session.items):
            each.stash[_POSITION] = position
    return item.stash.get(_POSITION, -1)


def describe(item: pytest.Item, secrets: Secrets) -> PytestItem:
    """`secrets` learns those among the test's parameters."""
    given = dict(params_of(item))
    repeat = {"repeat": given.pop(_REPEAT) + 1} if _REPEAT in given else {}
    params = params_to_json({name: _short_form(item, name, value) for name, value in given.items()}, secrets)
    test, bracket, ids = item.nodeid.partition("[")
    for name, shown in params.items():
        if isinstance(text := given[name], str) and MASK in shown and MASK not in text:
            ids = ids.replace(text.encode("unicode_escape").decode(), shown).replace(text, shown)
    node_id = test + bracket + secrets.mask_message(ids)
    return PytestItem.model_validate({"nodeId": node_id, **repeat, **({"params": params} if params else {})})


def repeat_of(item: pytest.Item) -> int:
    return int(params_of(item).get(_REPEAT, 0))


def _short_form(item: Any, name: str, value: Any) -> Any:
    """A value that cases can be grouped by. Anything else is called what pytest calls it: `case3`."""
    if (
        value is None
        or isinstance(value, int | float | Enum)
        or (isinstance(value, str) and len(value) < _LONGEST_PARAM)
    ):
        return value
    if hasattr(value, "get_model_name") or hasattr(value, "invoke") or hasattr(value, "__qualname__"):
        return value
    return f"{name}{_positions(item.session)[function_of(item), name][id(value)]}"


def _positions(session: pytest.Session) -> _Positions:
    """pytest's own `callspec.indices` counts tests, not values, where a test has several `parametrize` marks."""
    if _POSITIONS not in session.stash:
        positions: _Positions = defaultdict(lambda: defaultdict(int))
        for item in session.items:
            for name, value in params_of(item).items():
                seen = positions[function_of(item), name]
                seen.setdefault(id(value), len(seen))
        session.stash[_POSITIONS] = positions  # only now, since another test's thread may read it
    return session.stash[_POSITIONS]


def junit_properties(cases: list[SavedCase]) -> Iterator[tuple[str, object]]:
    for number, case in enumerate(cases, 1):
        prefix = f"case {number}: " if len(cases) > 1 else ""
        for caption, place, result in case.captioned_results():
            if result.score is not None:
                yield f"{prefix}{caption}{f' on {place}' if place else ''}", result.score
    if costs := [case.cost for case in cases if case.cost is not None]:
        yield "evaluation_cost", sum(costs)
