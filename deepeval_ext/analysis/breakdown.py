"""One or more runs, grouped by a key, with the variants among the groups: what `summary` and the report show."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from deepeval_ext.analysis.changes import CasePair
from deepeval_ext.analysis.groups import CasesByRun, Group, group, keys_of
from deepeval_ext.analysis.variants import PairMaker, Variant, find_variants
from deepeval_ext.results.run import Run


class UnknownKeyError(ValueError):
    """No case has the key to group by."""


@dataclass(frozen=True)
class Breakdown:
    key: str | None
    groups: list[Group]
    variants: dict[Group, Variant]


def break_down(runs: CasesByRun, key: str | None = None, pair: PairMaker = CasePair) -> Breakdown:
    """With no key, several runs are a group each, and one run is parted only by its hyperparameters."""
    if key is None and len(runs) > 1:
        key = "run"
    groups = group(runs, key)
    if key is not None and all(each.value is None for each in groups):
        known = ", ".join(known for known in keys_of(runs) if known != key)
        raise UnknownKeyError(f"no case has {key}, so there is nothing to group by. These keys exist: {known}")
    return Breakdown(key, groups, find_variants(groups, key, pair))


def name_runs(runs: Mapping[Path, Run]) -> dict[str, Run]:
    """Each run under its identifier, or else its file's name, or else its path: the first that no other run has."""
    choices = [dict.fromkeys(filter(None, (run.identifier, path.name))) for path, run in runs.items()]
    uses = Counter(name for names in choices for name in names)
    return {
        next((name for name in names if uses[name] == 1), str(path)): run
        for names, (path, run) in zip(choices, runs.items(), strict=True)
    }
