"""Joining CI shards, their retries and the cases that were judged again into one run, in which none counts twice."""

import uuid
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from deepeval_ext.errors import UsageError
from deepeval_ext.results.building import build_run
from deepeval_ext.results.case import SavedCase
from deepeval_ext.results.finishing import unfinished_parts, with_new_results
from deepeval_ext.results.identity import is_retry, origin_id, retry_keys
from deepeval_ext.results.node_ids import with_parents
from deepeval_ext.results.reader import time_saved
from deepeval_ext.results.run import CASE_LISTS, SavedRun, Selection

_NOT_CARRIED_OVER = {*CASE_LISTS, "failed_tests", "skipped_tests", "metrics_scores", "traceMetricsScores"}
_NOT_CARRIED_OVER |= {"test_passed", "test_failed", "evaluation_cost", "result_id_version", "info"}
_State = Literal["counted", "unstarted", "superseded", "dropped"]
Replacement = Literal["retried", "crashed", "judged_again", "copied"]


def merge(files: Mapping[Path, SavedRun]) -> tuple[SavedRun, Counter[Replacement]]:
    """The run, and how many cases a later shard replaced, by cause."""
    _refuse_mixed_commits(files)
    given = [run for _, run in sorted(files.items(), key=lambda file: _recency(*file))]
    runs = [run for run in given if not any(other.was_merged_from(run) for other in given)]
    # As in a whole suite, hyperparameters that some tests log hold for the tests that log none.
    logged = _agreed([run.hyperparameters for run in runs if run.hyperparameters], in_all=True)
    merger = _Merger()
    for run in runs:
        merger.add(_Shard(run, run.hyperparameters or logged))
    merger.replaced["copied"] += sum(len(run.cases) for run in given) - sum(len(run.cases) for run in runs)
    return _joined(merger.shards, given), merger.replaced


@dataclass(eq=False)
class _ShardCase:
    case: SavedCase
    state: _State
    replaced_by: Replacement | None = None

    @property
    def is_current(self) -> bool:
        return self.state in ("counted", "unstarted")


class _Shard:
    """One run, and what later ones have left of it."""

    def __init__(self, run: SavedRun, hyperparameters: dict[str, Any]) -> None:
        self.run, self.hyperparameters, self.failures = run, hyperparameters, run.failed_tests
        lists: dict[_State, list[SavedCase]] = {
            "counted": run.cases,
            "unstarted": run.unstarted_test_cases,
            "superseded": run.superseded_test_cases,
        }
        self.entries = [
            _ShardCase(case.model_copy(update={"hyperparameters": case.hyperparameters or hyperparameters}), state)
            for state, cases in lists.items()
            for case in cases
        ]

    def cases(self, state: _State) -> list[SavedCase]:
        return [entry.case for entry in self.entries if entry.state == state]

    @property
    def was_retried(self) -> bool:
        """Whether later shards measured every one of its cases again."""
        return bool(self.run.cases) and not any(e.is_current or e.replaced_by == "crashed" for e in self.entries)

    @property
    def is_replaced(self) -> bool:
        """One that held nothing is never replaced, and so still says how it ended."""
        is_left = self.failures or any(entry.is_current for entry in self.entries)
        return bool(self.entries or self.run.failed_tests) and not is_left


class _Merger:
    """Takes the shards oldest first, and lets each replace what it can of those before it."""

    def __init__(self) -> None:
        self.shards: list[_Shard] = []
        self.replaced = Counter[Replacement]()
        self._by_origin: dict[str, list[_ShardCase]] = defaultdict(list)
        self._by_retry_key: dict[Hashable, list[_ShardCase]] = defaultdict(list)

    def add(self, shard: _Shard) -> None:
        origins = {entry: origin_id(entry.case) for entry in shard.entries}
        for entry, origin in origins.items():
            for copy in (earlier for earlier in self._by_origin[origin] if earlier.case == entry.case):
                self._replace(copy, "copied")
            if entry.case.origin_id and entry.is_current:
                candidates = self._by_origin[origin.partition("/")[0]]  # a step's is its case's, and then its own
                self._replace_origin(entry, [earlier for earlier in candidates if earlier.is_current])
        current = [entry for entry in shard.entries if entry.is_current]
        keys = dict(zip(current, retry_keys([entry.case for entry in current]), strict=True))
        for entry, key in keys.items():
            for earlier in self._by_retry_key.pop(key, ()):
                if is_retry(earlier.case, entry.case):
                    self._replace(earlier, "retried")
                else:
                    self._by_retry_key[key].append(earlier)
        self._update_failures(shard)
        self.shards.append(shard)
        for entry, origin in origins.items():
            self._by_origin[origin].append(entry)
        for entry, key in keys.items():
            self._by_retry_key[key].append(entry)

    def _replace(self, entry: _ShardCase, cause: Replacement) -> None:
        self.replaced[cause] += entry.state == "counted"
        entry.replaced_by = cause
        entry.state = "dropped" if cause == "copied" or entry.state in ("unstarted", "dropped") else "superseded"

    def _replace_origin(self, again: _ShardCase, candidates: list[_ShardCase]) -> None:
        """The origin stays in its shard, with the new results."""

        def fit(entry: _ShardCase) -> tuple[bool, bool]:
            is_unfinished = entry.state == "unstarted" or bool(unfinished_parts(entry.case))
            return entry.case.hyperparameters == again.case.hyperparameters, is_unfinished

        if origin := max(candidates, key=fit, default=None):
            superseded = None
            if again.state == "counted":
                origin.case, superseded = with_new_results(origin.case, again.case)
                origin.state = "counted"
                self.replaced["judged_again"] += 1
            again.case, again.state = (superseded, "superseded") if superseded else (again.case, "dropped")

    def _update_failures(self, later: _Shard) -> None:
        failed = {test.node_id for test in later.failures}
        ran = failed.union(*map(with_parents, _tests_of(later.cases("counted"))))
        for shard in self.shards:
            # A test that failed inside `evaluate()` is cleared once the cases that it left unstarted are judged.
            finished = _tests_of(shard.run.unstarted_test_cases) - _tests_of(shard.cases("unstarted"))
            shard.failures = [t for t in shard.failures if t.node_id not in finished or t.outcome == "error"]
            # Shards of a matrix run the same tests under other hyperparameters, and are no retries of each other.
            if shard.hyperparameters != later.hyperparameters:
                continue
            shard.failures = [test for test in shard.failures if test.node_id not in ran]
            # A test with no cases leaves no record of passing, so only a retry of the whole shard clears its failure.
            if shard.was_retried and later.run.info.status == "complete":
                shard.failures = []
            for entry in shard.entries if failed else ():
                test = entry.case.pytest
                if entry.is_current and test and not failed.isdisjoint(with_parents(test.node_id)):
                    self._replace(entry, "crashed")


def _tests_of(cases: list[SavedCase]) -> set[str]:
    return {case.pytest.node_id for case in cases if case.pytest}


def _refuse_mixed_commits(files: Mapping[Path, SavedRun]) -> None:
    """A run that only judged saved cases again did not run the app, so its commit does not matter."""
    of_the_app = {path: run for path, run in files.items() if not run.cases or not all(c.origin_id for c in run.cases)}
    commits = {run.info.git.commit: path for path, run in of_the_app.items() if run.info.git}
    if len(commits) > 1:
        first, second, *_ = (f"{path} ({commit[:8]})" for commit, path in commits.items())
        raise UsageError(f"{first} and {second} are from different commits, so they are not shards of one run")


def _joined(shards: list[_Shard], given: list[SavedRun]) -> SavedRun:
    kept = [shard for shard in shards if not shard.is_replaced]
    shared = _agreed([shard.hyperparameters for shard in kept], in_all=True)
    own_fields = _NOT_CARRIED_OVER | {"schema_version", "hyperparameters", "run_duration", "cost_outside_cases"}
    fields = {
        "run": _info(kept, given),
        "resultIdVersion": min(run.result_id_version for run in given),  # so that a shard's labels still match
        "runDuration": sum(shard.run.run_duration or 0 for shard in kept),
        **_agreed([shard.run.as_written(own_fields) for shard in kept]),
        **({"hyperparameters": shared} if shared else {}),
    }
    if cost := sum(shard.run.cost_outside_cases or 0 for shard in shards):
        fields["costOutsideCases"] = cost

    def cases(state: _State) -> list[SavedCase]:
        return [case for shard in shards for case in shard.cases(state)]

    if skipped := {test for shard in kept for test in shard.run.skipped_tests} - _tests_of(cases("counted")):
        fields["skippedTests"] = sorted(skipped)
    failures = [failure for shard in kept for failure in shard.failures]
    return build_run(fields, cases("counted"), cases("superseded"), cases("unstarted"), failures)


def _info(shards: list[_Shard], given: list[SavedRun]) -> dict[str, Any]:
    infos = [shard.run.info for shard in shards]
    lacking = [
        info
        for shard, info in zip(shards, infos, strict=True)
        if info.status == "interrupted" and (shard.cases("unstarted") or not info.lists_all_cases)
    ]
    checkouts = [info.git.as_written() for info in infos if info.git]
    started = min((info.started_at for info in infos if info.started_at), default=None)
    finished = max((run.info.finished_at for run in given if run.info.finished_at), default=None)
    known = {
        "startedAt": started,
        "finishedAt": finished,
        "git": checkouts and _agreed(checkouts) | {"dirty": any(git.get("dirty") for git in checkouts)},
        "selection": _joined_selection([info.selection for info in infos]),
        "listsAllCases": lacking and all(info.lists_all_cases for info in lacking),
    }
    return {
        "id": uuid.uuid4().hex,
        "status": "interrupted" if lacking else "complete",
        **{key: value for key, value in known.items() if value},
        "versions": _agreed([info.versions or {} for info in infos]),
        "mergedFrom": [{"run": run.info.as_written(), **run.as_written(_NOT_CARRIED_OVER)} for run in given],
    }


def _joined_selection(selections: list[Selection | None]) -> Selection | None:
    """The paths of all the shards, with the options that all of them had. None unless each recorded its own."""
    known = list(filter(None, selections))
    if not known or len(known) < len(selections):
        return None
    paths = {path for each in known for path in each.paths} if all(each.paths for each in known) else set()
    options = [option for option in known[0].options if all(option in each.options for each in known)]
    return Selection(paths=sorted(paths), options=options)


def _recency(path: Path, run: SavedRun) -> tuple[datetime, bool]:
    return run.info.finished_at or run.info.started_at or time_saved(path), bool(run.info.merged_from)


def _agreed(tables: Iterable[dict[str, Any]], in_all: bool = False) -> dict[str, Any]:
    """The entries on which the tables do not differ."""
    tables = list(tables)
    joined = {key: value for table in tables for key, value in table.items()}
    return {
        key: value
        for key, value in joined.items()
        if all(table[key] == value if key in table else not in_all for table in tables)
    }
