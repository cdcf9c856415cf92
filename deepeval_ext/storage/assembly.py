"""From a journal's events to a run. Journals of earlier releases must keep opening, so keys are only ever added.

| Event | Holds |
|---|---|
| `start` | The `run` object so far, and where the file belongs |
| `fields` | Run-level keys of DeepEval's, such as `hyperparameters`; `source` names the `evaluate()` that set them |
| `case` | A finished case, with its `position`, its `source`, and the `attempt` of its test |
| `outcome` | How one phase of an `attempt` ended. If it failed, also the `test` and its `error` |
| `notice` | What an xdist worker has to tell the user |
| `tally` | An xdist worker's count of its judges' calls |
"""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timezone
from typing import Any, NamedTuple

from deepeval_ext.results.building import build_run
from deepeval_ext.results.case import SavedCase
from deepeval_ext.results.run import FailedTest, SavedRun
from deepeval_ext.storage.journal import events

_PRECEDENCE = {"rerun": 3, "failed": 2, "error": 1}
"""An attempt's outcome is the highest of those of its phases and subtests, or else the last."""


class _Entry(NamedTuple):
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
        self._entries: list[_Entry] = []
        self._fields: dict[str | None, dict[str, Any]] = {}
        self._outcomes: dict[str | None, str] = {}
        self._failures: list[dict[str, Any]] = []
        for event in events(lines):
            self._take(event)
        self._entries.sort(key=lambda entry: entry.position)

    def _take(self, event: dict[str, Any]) -> None:
        self.last_event_at = max(self.last_event_at, event.get("start", event).get("at", 0))
        attempt = event.get("attempt")
        if "case" in event:
            case = SavedCase.model_validate(event["case"])
            self._entries.append(_Entry(event["position"], event.get("source"), attempt, case))
        elif "fields" in event:
            _merge(self._fields.setdefault(event.get("source"), {}), event["fields"])
        elif "outcome" in event:
            if attempt and _PRECEDENCE.get(event["outcome"], 0) >= _PRECEDENCE.get(self._outcomes.get(attempt, ""), 0):
                self._outcomes[attempt] = event["outcome"]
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
        return not self._entries and not self._failed_tests()

    def run(self, status: str, finished_at: float) -> SavedRun:
        replaced = self._replaced_attempts()
        counted = [entry for entry in self._entries if entry.attempt not in replaced]
        fields: dict[str, Any] = {}
        for source in [*dict.fromkeys(entry.source for entry in counted if entry.source), None]:
            _merge(fields, self._fields.get(source, {}))
        started_at = self.start.get("at", finished_at)
        times = {"startedAt": _moment(started_at), "finishedAt": _moment(finished_at)}
        fields["run"] = {"id": self.start.get("id"), "status": status, **times, **self.start.get("about", {})}
        fields["runDuration"] = finished_at - started_at
        cases = self._cases(counted, status)
        superseded = self._cases([entry for entry in self._entries if entry.attempt in replaced], status)
        # The first release's journals name a failed test only on its cases.
        tests = [case.pytest for case in cases if case.pytest and case.pytest.outcome in ("failed", "error")]
        implied = [FailedTest.model_validate({"nodeId": test.node_id, "outcome": test.outcome}) for test in tests]
        return build_run(fields, cases, superseded, self._failed_tests() + implied)

    def _failed_tests(self) -> list[FailedTest]:
        return [
            FailedTest.model_validate({"nodeId": event["test"], "outcome": event["outcome"], "error": event["error"]})
            for event in sorted(self._failures, key=lambda event: event["position"])
            if self._outcomes.get(event["attempt"]) != "rerun"
        ]

    def _replaced_attempts(self) -> set[str]:
        # Attempt IDs begin with their time. One with no outcome crashed, and counts unless it was tried again.
        tests = {e.attempt: e.case.pytest.node_id for e in self._entries if e.attempt and e.case.pytest}
        latest = {tests[attempt]: attempt for attempt in sorted(tests)}
        return {
            attempt
            for attempt, test in tests.items()
            if self._outcomes.get(attempt, "rerun" if latest[test] != attempt else "") == "rerun"
        }

    def _cases(self, entries: list[_Entry], status: str) -> list[SavedCase]:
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


def _merge(fields: dict[str, Any], more: dict[str, Any]) -> None:
    prompts = fields.get("prompts", [])
    fields.update(more)
    if prompts:
        fields["prompts"] = prompts + [prompt for prompt in more.get("prompts", []) if prompt not in prompts]


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, timezone.utc)
