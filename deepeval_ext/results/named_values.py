"""Hyperparameters and a test's parameters in a form that can be compared, and which of them differ."""

from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any

from deepeval_ext.results.run import SavedRun
from deepeval_ext.results.saved_object import as_text

NamedValues = tuple[tuple[str, str], ...]
"""Names with their values. The values are text, as DeepEval saves hyperparameters, so that 3 is "3"."""
ValuesByName = dict[str, list[str | None]]
"""The values that each name takes. None stands for a set that lacks the name."""


def as_named_values(values: Mapping[str, Any] | None) -> NamedValues:
    return tuple(sorted((name, as_text(value)) for name, value in values.items())) if values else ()


def values_of(sets: Iterable[NamedValues]) -> ValuesByName:
    tables = [dict(named) for named in dict.fromkeys(sets)]
    names = dict.fromkeys(name for table in tables for name in table)
    return {name: list(dict.fromkeys(table.get(name) for table in tables)) for name in names}


def hyperparameters_of(run: SavedRun) -> ValuesByName:
    """Those of its cases. The run's own are only the last that were set."""
    tables = [run.hyperparameters_of(case) for case in run.cases] or [run.hyperparameters or {}]
    return values_of(as_named_values(table) for table, _ in groupby(tables))


def differences(before: ValuesByName, after: ValuesByName) -> dict[str, tuple[list[str | None], list[str | None]]]:
    sides = {name: (before.get(name, [None]), after.get(name, [None])) for name in before | after}
    return {name: (old, new) for name, (old, new) in sides.items() if set(old) != set(new)}
