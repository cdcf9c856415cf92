"""Hyperparameters and a test's parameters in a form that can be compared, and which of them differ."""

from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any

from deepeval_ext.results.record import as_text
from deepeval_ext.results.run import Run

Setting = tuple[tuple[str, str], ...]
"""Names with their values. The values are text, as DeepEval saves hyperparameters, so that 3 is "3"."""
Values = dict[str, list[str | None]]
"""The values that each name takes. None stands for a setting that lacks the name."""


def as_setting(values: Mapping[str, Any] | None) -> Setting:
    return tuple(sorted((name, as_text(value)) for name, value in values.items())) if values else ()


def values_of(settings: Iterable[Setting]) -> Values:
    tables = [dict(setting) for setting in dict.fromkeys(settings)]
    names = dict.fromkeys(name for table in tables for name in table)
    return {name: list(dict.fromkeys(table.get(name) for table in tables)) for name in names}


def hyperparameters_of(run: Run) -> Values:
    """Those of its cases. The run's own are only the last that were set."""
    tables = [run.hyperparameters_of(case) for case in run.cases] or [run.hyperparameters or {}]
    return values_of(as_setting(table) for table, _ in groupby(tables))


def varying(settings: Iterable[Setting]) -> list[str]:
    """The names that do not have one value throughout."""
    return [name for name, values in values_of(settings).items() if len(values) > 1]


def narrowed(setting: Setting, names: Iterable[str]) -> Setting:
    table = dict(setting)
    return tuple((name, table[name]) for name in names if name in table)


def differences(before: Values, after: Values) -> dict[str, tuple[list[str | None], list[str | None]]]:
    sides = {name: (before.get(name, [None]), after.get(name, [None])) for name in before | after}
    return {name: (old, new) for name, (old, new) in sides.items() if set(old) != set(new)}
