"""Sorting the cases of one or more runs into groups: by tag, metadata, hyperparameter, test parameter or run."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from deepeval_ext.results.case import SavedCase
from deepeval_ext.results.identity import RepeatedCase, pair_cases
from deepeval_ext.results.matching import unpaired
from deepeval_ext.results.named_values import NamedValues, values_of
from deepeval_ext.results.run import SavedRun
from deepeval_ext.results.saved_object import as_text

CasesByRun = Mapping[str, list[RepeatedCase]]
"""The cases of each run, under the run's name."""


@dataclass(frozen=True, eq=False)
class Group:
    value: str | None
    """The value of the key. None for the cases that lack it, and where there is no key."""
    hyperparameters: NamedValues
    """The hyperparameters that part it from other groups of that value. Empty if there are no others."""
    cases: list[RepeatedCase]
    runs: frozenset[str]


def keys_of(runs: CasesByRun) -> list[str]:
    """The keys that some case has."""
    keys: set[tuple[str, str | None]] = {("run", None)}
    for case in (case for cases in runs.values() for case in cases):
        keys.update(("hyperparameters", name) for name, _ in case.hyperparameters)
        for repeat in case.repeats:
            keys.update([("tag", None)] if repeat.tags else ())
            keys.update(("metadata", name) for name in repeat.metadata or ())
            keys.update(("pytest", name) for name in repeat.test_params)
    return sorted(kind if name is None else f"{kind}.{name}" for kind, name in keys)


def keys_worth_grouping_by(runs: CasesByRun, most_values: int) -> list[str]:
    """The keys that part the cases, but not into more groups than one can read, as an ID would."""

    def splits_the_cases(key: str) -> bool:
        values: set[str | None] = set()
        for _, _, value in _with_values(runs, key):
            values.add(value)
            if len(values) > most_values:
                return False
        return len(values) > 1

    return list(filter(splits_the_cases, keys_of(runs)))


def split_into_groups(runs: CasesByRun, key: str | None) -> list[Group]:
    """The groups in the order of their first cases. Cases with different hyperparameters never share one."""
    found: dict[str | None, dict[NamedValues, dict[str, list[RepeatedCase]]]] = {}
    if key == "run":  # a run with no cases is still one of those that were asked about
        found = {name: {} if cases else {(): {name: []}} for name, cases in runs.items()}
    for run, case, value in _with_values(runs, key):
        found.setdefault(value, {}).setdefault(case.hyperparameters, {}).setdefault(run, []).append(case)
    ordered = sorted(found, key=lambda value: value is None)
    return [each for value in ordered for each in _groups_of(value, found[value])]


def _with_values(runs: CasesByRun, key: str | None) -> Iterator[tuple[str, RepeatedCase, str | None]]:
    """Each case with each of its values. Repeats that differ in the value are parted."""
    kind, _, name = (key or "").partition(".")
    for run, cases in runs.items():
        for case in cases:
            if key in (None, "run") or kind == "hyperparameters":
                yield run, case, run if key == "run" else key and dict(case.hyperparameters).get(name)
                continue
            parts: dict[str | None, list[SavedCase]] = {}
            for repeat in case.repeats:
                for value in _values(repeat, kind, name) or [None]:
                    parts.setdefault(value, []).append(repeat)
            for value, repeats in parts.items():
                yield run, case if len(repeats) == len(case.repeats) else case.with_repeats(repeats), value


def _groups_of(value: str | None, parts: dict[NamedValues, dict[str, list[RepeatedCase]]]) -> Iterator[Group]:
    varying = [name for name, values in values_of(parts).items() if len(values) > 1]
    for hyperparameters, runs in parts.items():
        first, *others = runs.values()
        for cases in others:
            first = _as_repeats(first, cases)
        yield Group(value, tuple(each for each in hyperparameters if each[0] in varying), first, frozenset(runs))


def _values(case: SavedCase, kind: str, name: str) -> list[str | None]:
    if kind == "tag" and not name:
        return list(dict.fromkeys(case.tags or ()))
    if kind == "metadata":
        value = (case.metadata or {}).get(name)
        return list(dict.fromkeys(map(as_text, [] if value is None else value if isinstance(value, list) else [value])))
    return [as_text(case.test_params[name])] if kind == "pytest" and name in case.test_params else []


def _as_repeats(earlier: list[RepeatedCase], later: list[RepeatedCase]) -> list[RepeatedCase]:
    """A case that two runs measured alike is one case measured twice, and no more evidence than a repeat."""
    pairs = pair_cases(earlier, later)
    joined = {old: old.with_repeats(old.repeats + new.repeats) for old, new in pairs}
    return [joined.get(case, case) for case in earlier] + unpaired(earlier, later, pairs)[1]


def name_runs(runs: Mapping[Path, SavedRun]) -> dict[str, SavedRun]:
    """Each run under its identifier, or else its file's name, or else its path: the first that no other run has."""
    choices = [dict.fromkeys(filter(None, (run.identifier, path.name))) for path, run in runs.items()]
    uses = Counter(name for names in choices for name in names)
    return {
        next((name for name in names if uses[name] == 1), str(path)): run
        for names, (path, run) in zip(choices, runs.items(), strict=True)
    }
