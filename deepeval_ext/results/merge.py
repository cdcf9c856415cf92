"""Joining the runs of CI shards into one run, in which no case counts twice."""

import re
import uuid
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from deepeval_ext.results.building import build_run
from deepeval_ext.results.case import SavedCase
from deepeval_ext.results.reader import time_saved
from deepeval_ext.results.run import FailedTest, SavedRun

_CASE_FIELDS = {"test_cases", "conversational_test_cases", "superseded_test_cases", "failed_tests"}
_TOTALS = {"metrics_scores", "traceMetricsScores", "test_passed", "test_failed", "evaluation_cost"}


class MergeError(ValueError):
    """The runs are not shards of one run."""


@dataclass(frozen=True)
class MergeOutcome:
    run: SavedRun
    replaced: int
    """Cases that a later shard measured again."""
    withdrawn: int
    """Cases whose test a later shard ran again, only to fail outside any metric."""
    copies: int
    """Cases that were given more than once."""


class _Shard(NamedTuple):
    """What counts of one run."""

    run: SavedRun
    cases: list[SavedCase]
    failures: list[FailedTest]


def merge(shards: Mapping[Path, SavedRun]) -> MergeOutcome:
    _refuse_mixed_commits(shards)
    # The latest first. A merged run comes before the shard that it ends with.
    runs = [run for _, run in sorted(shards.items(), key=lambda shard: _recency(*shard))][::-1]
    owners: dict[Hashable, SavedRun] = {}
    known: dict[Hashable, list[SavedCase]] = {}
    later_tests: dict[str, _LaterTests] = defaultdict(_LaterTests)
    kept: list[_Shard] = []
    superseded: list[tuple[SavedRun, SavedCase]] = []
    replaced = withdrawn = copies = 0
    for run in runs:
        fresh = _not_yet_known(run, known)
        # Shards of a matrix run the same tests under other hyperparameters, and are no retries of each other.
        later = later_tests[repr(sorted((run.hyperparameters or {}).items()))]
        counted, withdrawn_before = [], withdrawn
        for key, case in _identify(run):
            if id(case) not in fresh:
                copies += 1
            elif owners.get(key, run) is not run:
                superseded.append((run, case))
                replaced += 1
            elif case.pytest and later.failed.intersection(_with_parents(case.pytest.node_id)):
                superseded.append((run, case))
                withdrawn += 1
            else:
                owners[key] = run
                counted.append(case)
        superseded += [(run, case) for case in run.superseded_test_cases if id(case) in fresh]
        # A test with no cases leaves no trace of passing, so only a retry of the whole shard clears its failure.
        was_retried = run.cases and not counted and withdrawn == withdrawn_before and later.was_complete
        failures = [] if was_retried else [test for test in run.failed_tests if test.node_id not in later.ran]
        if counted or failures or not (run.cases or run.failed_tests):
            kept.insert(0, _Shard(run, counted, failures))
        later.add(run)
    return MergeOutcome(_joined(kept, superseded, runs[::-1]), replaced, withdrawn, copies)


@dataclass
class _LaterTests:
    """The node IDs that the shards after this one have run."""

    ran: set[str] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)
    was_complete: bool = False

    def add(self, run: SavedRun) -> None:
        failed = {test.node_id for test in run.failed_tests} - self.ran
        self.failed |= failed
        self.ran |= failed | {node for case in run.cases if case.pytest for node in _with_parents(case.pytest.node_id)}
        self.was_complete |= run.info.status == "complete"


def _with_parents(node_id: str) -> list[str]:
    """A test's node ID and those of its folders, file and class, any of which may fail to be collected."""
    return [node_id, *(node_id[: separator.start()] for separator in re.finditer("::|/", node_id.partition("[")[0]))]


def _recency(path: Path, run: SavedRun) -> tuple[datetime, bool]:
    return run.info.finished_at or run.info.started_at or time_saved(path), bool(run.info.merged_from)


def _refuse_mixed_commits(shards: Mapping[Path, SavedRun]) -> None:
    commits = {run.info.git.commit: path for path, run in shards.items() if run.info.git}
    if len(commits) > 1:
        first, second, *_ = (f"{path} ({commit[:8]})" for commit, path in commits.items())
        raise MergeError(f"{first} and {second} are from different commits, so they are not shards of one run")


def _not_yet_known(run: SavedRun, known: dict[Hashable, list[SavedCase]]) -> set[int]:
    """The IDs of the run's cases that are no copies of those in `known`, to which they are then added."""
    keyed = [((_key(run, case), _outcome(case)), case) for case in run.cases + run.superseded_test_cases]
    fresh = [(key, case) for key, case in keyed if not any(_same(case, other) for other in known.get(key, ()))]
    for key, case in fresh:
        known.setdefault(key, []).append(case)
    return {id(case) for _, case in fresh}


def _outcome(case: SavedCase) -> Hashable:
    return case.answer, case.order, case.run_duration, *((result.score, result.reason) for _, result in case.results())


def _identify(run: SavedRun) -> list[tuple[Hashable, SavedCase]]:
    cases = run.cases
    keys = [_key(run, case) for case in cases]
    uses = Counter(keys)
    identified: list[tuple[Hashable, SavedCase]] = []
    for key, case in zip(keys, cases, strict=True):
        # Where the key is too weak to tell a retry from another case, only the same output makes it the same case.
        if case.question:
            by_output = uses[key] > 1 and not case.pytest
        else:
            by_output = uses[key] > 1 or not (case.pytest or case.given_name)
        identified.append(((key, case.answer) if by_output else key, case))
    return identified


def _key(run: SavedRun, case: SavedCase) -> Hashable:
    # A test that crashed has no metrics, and its retry has them: they tell cases apart only outside pytest.
    source = case.pytest.node_id if case.pytest else repr([(r.name, r.params) for _, r in case.results()])
    setting = repr((case.context, case.scenario, sorted(run.hyperparameters_of(case).items())))
    return source, case.given_name, case.question, case.expected_output, setting


def _same(case: SavedCase, other: SavedCase) -> bool:
    """Whether two cases with one key are copies. Merging may have moved their hyperparameters."""
    return case.__dict__ | {"hyperparameters": None} == other.__dict__ | {"hyperparameters": None}


def _joined(kept: list[_Shard], superseded: list[tuple[SavedRun, SavedCase]], given: list[SavedRun]) -> SavedRun:
    runs = [shard.run for shard in kept]
    shared = _agreed([run.hyperparameters or {} for run in runs], in_all=True)
    own_fields = _CASE_FIELDS | _TOTALS | {"schema_version", "info", "hyperparameters", "run_duration"}
    fields = {
        "run": _info(runs, given),
        "runDuration": sum(run.run_duration or 0 for run in runs),
        **_agreed([run.as_written(own_fields) for run in runs]),
        **({"hyperparameters": shared} if shared else {}),
    }

    def moved(run: SavedRun, case: SavedCase) -> SavedCase:
        return case.model_copy(update={"hyperparameters": run.hyperparameters_of(case)})

    counted = [moved(run, case) for run, cases, _ in kept for case in cases]
    failures = [failure for shard in kept for failure in shard.failures]
    return build_run(fields, counted, [moved(run, case) for run, case in superseded], failures)


def _info(runs: list[SavedRun], given: list[SavedRun]) -> dict[str, Any]:
    infos = [run.info for run in runs]
    times = {
        "startedAt": min((info.started_at for info in infos if info.started_at), default=None),
        "finishedAt": max((info.finished_at for info in infos if info.finished_at), default=None),
    }
    checkouts = [info.git.as_written() for info in infos if info.git]
    dirty = any(git.get("dirty") for git in checkouts)
    return {
        "id": uuid.uuid4().hex,
        "status": "interrupted" if any(info.status == "interrupted" for info in infos) else "complete",
        **{name: time.isoformat() for name, time in times.items() if time},
        **({"git": _agreed(checkouts) | {"dirty": dirty}} if checkouts else {}),
        "versions": _agreed([info.versions or {} for info in infos]),
        "mergedFrom": [
            {"run": run.info.as_written() | _times(run), **run.as_written(_CASE_FIELDS | _TOTALS | {"info"})}
            for run in given
        ],
    }


def _times(run: SavedRun) -> dict[str, Any]:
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
