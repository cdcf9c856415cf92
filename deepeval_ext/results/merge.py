"""Joining the runs of CI shards into one run, in which no case counts twice."""

import uuid
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from deepeval_ext.results.models import Case, Record, Run
from deepeval_ext.results.totals import totals
from deepeval_ext.results.writer import SCHEMA_VERSION

_NEVER = datetime.min.replace(tzinfo=timezone.utc)
_CASE_FIELDS = {"test_cases", "conversational_test_cases", "superseded_test_cases"}
_TOTALS = {"metrics_scores", "traceMetricsScores", "test_passed", "test_failed", "evaluation_cost"}


class MergeError(ValueError):
    """The runs are not shards of one run."""


@dataclass(frozen=True)
class Merged:
    document: dict[str, Any]
    cases: int
    replaced: int
    """Cases that a later shard measured again."""
    copies: int
    """Cases that were given more than once."""


def merge(shards: Mapping[Path, Run]) -> Merged:
    _refuse_mixed_commits(shards)
    # The latest first. A merged run comes before the shard that it ends with.
    runs = sorted(shards.values(), key=_recency)[::-1]
    owners: dict[Hashable, Run] = {}
    known: dict[Hashable, list[Case]] = {}
    kept: list[tuple[Run, list[Case]]] = []
    superseded: list[tuple[Run, Case]] = []
    replaced = copies = 0
    for run in runs:
        fresh = _not_yet_known(run, known)
        counted = []
        for key, case in _identify(run):
            if id(case) not in fresh:
                copies += 1
            elif owners.setdefault(key, run) is run:
                counted.append(case)
            else:
                superseded.append((run, case))
                replaced += 1
        superseded += [(run, case) for case in run.superseded_test_cases if id(case) in fresh]
        if counted or not run.cases:
            kept.insert(0, (run, counted))
    document = _document(kept, superseded, runs[::-1])
    return Merged(document, sum(len(cases) for _, cases in kept), replaced, copies)


def _recency(run: Run) -> tuple[datetime, bool]:
    return run.info.finished_at or run.info.started_at or _NEVER, bool(run.info.merged_from)


def _refuse_mixed_commits(shards: Mapping[Path, Run]) -> None:
    commits = {run.info.git.commit: path for path, run in shards.items() if run.info.git}
    if len(commits) > 1:
        first, second, *_ = (f"{path} ({commit[:8]})" for commit, path in commits.items())
        raise MergeError(f"{first} and {second} are from different commits, so they are not shards of one run")


def _not_yet_known(run: Run, known: dict[Hashable, list[Case]]) -> set[int]:
    """The IDs of the run's cases that are no copies of those in `known`, to which they are then added."""
    keyed = [((_key(run, case), _outcome(case)), case) for case in run.cases + run.superseded_test_cases]
    fresh = [(key, case) for key, case in keyed if not any(_same(case, other) for other in known.get(key, ()))]
    for key, case in fresh:
        known.setdefault(key, []).append(case)
    return {id(case) for _, case in fresh}


def _outcome(case: Case) -> Hashable:
    return case.answer, case.order, case.run_duration, *((result.score, result.reason) for _, result in case.results())


def _identify(run: Run) -> list[tuple[Hashable, Case]]:
    cases = run.cases
    keys = [_key(run, case) for case in cases]
    uses = Counter(keys)
    identified: list[tuple[Hashable, Case]] = []
    for key, case in zip(keys, cases, strict=True):
        # Where the key is too weak to tell a retry from another case, only the same output makes it the same case.
        if case.question:
            by_output = uses[key] > 1 and not case.pytest
        else:
            by_output = uses[key] > 1 or not (case.pytest or case.given_name)
        identified.append(((key, case.answer) if by_output else key, case))
    return identified


def _key(run: Run, case: Case) -> Hashable:
    # A test that crashed has no metrics, and its retry has them: they tell cases apart only outside pytest.
    source = case.pytest.node_id if case.pytest else repr([(r.name, r.params) for _, r in case.results()])
    setting = repr((case.context, case.scenario, sorted(_hyperparameters(run, case).items())))
    return source, case.given_name, case.question, case.expected_output, setting


def _hyperparameters(run: Run, case: Case) -> dict[str, Any]:
    return case.hyperparameters or run.hyperparameters or {}


def _same(case: Case, other: Case) -> bool:
    """Whether two cases with one key are copies. Merging may have moved their hyperparameters."""
    return case.__dict__ | {"hyperparameters": None} == other.__dict__ | {"hyperparameters": None}


def _document(
    kept: list[tuple[Run, list[Case]]], superseded: list[tuple[Run, Case]], given: list[Run]
) -> dict[str, Any]:
    runs = [run for run, _ in kept]
    shared = _agreed([run.hyperparameters or {} for run in runs], in_all=True)

    def dump(run: Run, case: Case) -> dict[str, Any]:
        own = _hyperparameters(run, case)
        return _dump(case, {"hyperparameters"}) | ({"hyperparameters": own} if own and own != shared else {})

    lists: dict[str, list[dict[str, Any]]] = {"testCases": [], "conversationalTestCases": []}
    for run, cases in kept:
        conversations = set(map(id, run.conversational_test_cases))
        for case in cases:
            lists["conversationalTestCases" if id(case) in conversations else "testCases"].append(dump(run, case))
    figures = totals(case for cases in lists.values() for case in cases)
    if superseded:
        lists["supersededTestCases"] = [dump(run, case) for run, case in superseded]
    own_fields = _CASE_FIELDS | _TOTALS | {"schema_version", "info", "hyperparameters", "run_duration"}
    return {
        "schemaVersion": SCHEMA_VERSION,
        "run": _info(runs, given),
        "runDuration": sum(run.run_duration or 0 for run in runs),
        **_agreed([_dump(run, own_fields) for run in runs]),
        **({"hyperparameters": shared} if shared else {}),
        **lists,
        **figures,
    }


def _info(runs: list[Run], given: list[Run]) -> dict[str, Any]:
    infos = [run.info for run in runs]
    times = {
        "startedAt": min((info.started_at for info in infos if info.started_at), default=None),
        "finishedAt": max((info.finished_at for info in infos if info.finished_at), default=None),
    }
    checkouts = [_dump(info.git) for info in infos if info.git]
    dirty = any(git.get("dirty") for git in checkouts)
    return {
        "id": uuid.uuid4().hex,
        "status": "interrupted" if any(info.status == "interrupted" for info in infos) else "complete",
        **{name: time.isoformat() for name, time in times.items() if time},
        **({"git": _agreed(checkouts) | {"dirty": dirty}} if checkouts else {}),
        "versions": _agreed([info.versions or {} for info in infos]),
        "mergedFrom": [
            {"run": _dump(run.info) | _times(run), **_dump(run, _CASE_FIELDS | _TOTALS | {"info"})} for run in given
        ],
    }


def _times(run: Run) -> dict[str, Any]:
    return run.info.model_dump(mode="json", by_alias=True, exclude_unset=True, include={"started_at", "finished_at"})


def _agreed(tables: Iterable[dict[str, Any]], in_all: bool = False) -> dict[str, Any]:
    """The entries on which the tables do not differ."""
    tables = list(tables)
    joined = {key: value for table in tables for key, value in table.items()}
    return {
        key: value
        for key, value in joined.items()
        if all(table[key] == value if key in table else not in_all for table in tables)
    }


def _dump(record: Record, without: set[str] | None = None) -> dict[str, Any]:
    return record.model_dump(by_alias=True, exclude_unset=True, exclude=without)
