"""From a journal's events to a run. Journals of earlier releases must keep opening, so keys are only ever added.

| Event | Holds |
|---|---|
| `start` | The `run` object so far, and where the file belongs |
| `selection` | How pytest chose its tests: `run.selection` |
| `fields` | Run-level keys of DeepEval's, such as `hyperparameters`; `source` names the `evaluate()` that set them |
| `handed` | The cases that the `evaluate()` of a `source` is about to judge. An empty list, once it has returned |
| `case` | A finished case, with its `position`, its `source`, its `index` in `handed`, and its test's `attempt` |
| `outcome` | How one phase of an `attempt` ended, with the `test`, `error`, `location` and `crash`, or `skipped` |
| `notice` | What an xdist worker has to tell the user |
| `tally` | One process's count of its judges' calls |

`handed` is one line, with secrets masked. It has its test's `position` or -1, and
under pytest its `attempt` and `pytest`. `isWholeRun` says that the run holds nothing else, and sets
`run.listsAllCases`. The cases that no `index` names are unstarted.

`crash` is false for a case's verdict or error and for a failed assertion in the test's body, and otherwise true.
A journal without `selection`, `handed` or `crash` still opens.
"""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timezone
from typing import Any, NamedTuple

from deepeval_ext.results.building import build_run
from deepeval_ext.results.case import SavedCase
from deepeval_ext.results.run import FailedTest, SavedRun, failures_implied_by, tests_with_failures
from deepeval_ext.storage.journal import events

_PRECEDENCE = {"rerun": 3, "failed": 2, "error": 1}
"""An attempt's outcome is the highest of those of its phases and subtests, or else the last."""
_FAILURE = ("outcome", "error", "location")


class _JournalledCase(NamedTuple):
    position: list[int]
    source: str | None
    attempt: str | None
    case: SavedCase


class Assembly:
    def __init__(self, lines: Iterable[bytes]) -> None:
        self.start: dict[str, Any] = {}
        self.last_event_at = 0.0
        self.notices: list[str] = []
        self.tally: Counter[str] = Counter()
        self._entries: list[_JournalledCase] = []
        self._selection: dict[str, Any] = {}
        self._handed: dict[str, dict[str, Any]] = {}
        self._finished: set[tuple[str | None, int | None]] = set()
        self._fields: dict[str | None, dict[str, Any]] = {}
        self._outcomes: dict[str | None, str] = {}
        self._failures: list[dict[str, Any]] = []
        self._skipped: dict[str | None, str] = {}
        for event in events(lines):
            self._take(event)
        self._entries.sort(key=lambda entry: entry.position)

    def _take(self, event: dict[str, Any]) -> None:
        self.last_event_at = max(self.last_event_at, event.get("start", event).get("at", 0))
        attempt = event.get("attempt")
        if "case" in event:
            case = SavedCase.model_validate(event["case"])
            self._entries.append(_JournalledCase(event["position"], event.get("source"), attempt, case))
            self._finished.add((event.get("source"), event.get("index")))
        elif "handed" in event:
            self._handed[event["source"]] = event
        elif "selection" in event:
            self._selection = {"selection": event["selection"]}
        elif "fields" in event:
            _merge(self._fields.setdefault(event.get("source"), {}), event["fields"])
        elif "outcome" in event:
            if attempt and _PRECEDENCE.get(event["outcome"], 0) >= _PRECEDENCE.get(self._outcomes.get(attempt, ""), 0):
                self._outcomes[attempt] = event["outcome"]
            if "skipped" in event:
                self._skipped[attempt] = event["skipped"]
            if "test" in event:
                self._failures.append(event)
        elif "notice" in event:
            self.notices.append(event["notice"])
        elif "tally" in event:
            self.tally.update(event["tally"])
        elif "start" in event:
            self.start = event["start"] | self.start

    @property
    def is_empty(self) -> bool:
        return not (self._entries or self._unstarted() or self._failed_tests([]))

    def run(self, status: str, finished_at: float) -> SavedRun:
        unstarted = self._unstarted()
        replaced = self._replaced_attempts(self._entries + unstarted)
        counted, unstarted = ([e for e in each if e.attempt not in replaced] for each in (self._entries, unstarted))
        fields: dict[str, Any] = {}
        for source in [*dict.fromkeys(entry.source for entry in counted + unstarted if entry.source), None]:
            _merge(fields, self._fields.get(source, {}))
        started_at = self.start.get("at", finished_at)
        times = {"startedAt": _moment(started_at), "finishedAt": _moment(finished_at)}
        about = self.start.get("about", {}) | self._selection
        if status == "interrupted" and any(event.get("isWholeRun") for event in self._handed.values()):
            about["listsAllCases"] = True
        fields["run"] = {"id": self.start.get("id"), "status": status, **times, **about}
        if cost := self.tally["costOutsideCases"]:
            fields["costOutsideCases"] = cost
        fields["runDuration"] = finished_at - started_at
        if skipped := {test for attempt, test in self._skipped.items() if self._outcomes.get(attempt) == "skipped"}:
            fields["skippedTests"] = sorted(skipped)
        cases = self._cases(counted, status)
        superseded = self._cases([entry for entry in self._entries if entry.attempt in replaced], status)
        recorded = {event["test"] for event in self._failures}
        failures = self._failed_tests(cases) + [t for t in failures_implied_by(cases) if t.node_id not in recorded]
        return build_run(fields, cases, superseded, self._cases(unstarted, status), failures)

    def _unstarted(self) -> list[_JournalledCase]:
        return [
            _JournalledCase(
                [event["position"], index], source, event.get("attempt"), _unstarted_case(fields, index, event)
            )
            for source, event in sorted(self._handed.items(), key=lambda item: item[1].get("position", -1))
            for index, fields in enumerate(event["handed"])
            if (source, index) not in self._finished
        ]

    def _failed_tests(self, cases: list[SavedCase]) -> list[FailedTest]:
        """Every crash, and every other failure of a test that has no failed or errored case to explain it."""
        explained = tests_with_failures(cases)
        return [
            FailedTest.model_validate({"nodeId": event["test"]} | {key: event[key] for key in _FAILURE if key in event})
            for event in sorted(self._failures, key=lambda event: event["position"])
            if self._outcomes.get(event["attempt"]) != "rerun"
            and (event["test"] not in explained or _is_a_crash(event))
        ]

    def _replaced_attempts(self, entries: list[_JournalledCase]) -> set[str]:
        # Attempt IDs begin with their time. One with no outcome crashed, and counts unless it was tried again.
        tests = {e.attempt: e.case.pytest.node_id for e in entries if e.attempt and e.case.pytest}
        latest = {tests[attempt]: attempt for attempt in sorted(tests)}
        return {
            attempt
            for attempt, test in tests.items()
            if self._outcomes.get(attempt, "rerun" if latest[test] != attempt else "") == "rerun"
        }

    def _cases(self, entries: list[_JournalledCase], status: str) -> list[SavedCase]:
        for _, source, attempt, case in entries:
            of_its_batch = self._fields.get(source, {}).get("hyperparameters") if source else None
            case.hyperparameters = (case.hyperparameters or {}) | (of_its_batch or {})
            # In a run that ended well, a test that never reported crashed its worker, which pytest calls failed.
            outcome = self._outcomes.get(attempt, "failed" if status == "complete" else None)
            if attempt and outcome and case.pytest:
                case.pytest.outcome = outcome
        for is_conversation in (False, True):  # DeepEval numbers each kind by itself
            cases = [entry.case for entry in entries if (entry.case.turns is not None) == is_conversation]
            if len({case.order for case in cases} - {None}) < len(cases):
                for order, case in enumerate(cases):
                    case.order = order
        return [entry.case for entry in entries]


def _is_a_crash(failure: dict[str, Any]) -> bool:
    return bool(failure.get("crash", failure["outcome"] == "error"))


def _unstarted_case(fields: dict[str, Any], index: int, event: dict[str, Any]) -> SavedCase:
    test = {"pytest": event["pytest"]} if event.get("pytest") else {}
    return SavedCase.model_validate(fields | test | {"status": "unjudged", "order": index})


def _merge(fields: dict[str, Any], more: dict[str, Any]) -> None:
    prompts = fields.get("prompts", [])
    fields.update(more)
    if prompts:
        fields["prompts"] = prompts + [prompt for prompt in more.get("prompts", []) if prompt not in prompts]


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, timezone.utc)
