"""From a journal's events to a run file.

| Event | Holds |
|---|---|
| `start` | The `run` object so far, and where the file belongs |
| `fields` | Run-level keys of DeepEval's, such as `hyperparameters`; `source` names the `evaluate()` that set them |
| `case` | A finished case, with its `list`, its `position`, its `source`, and the `attempt` of its test |
| `outcome` | How pytest ended an `attempt` |
"""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime, timezone
from itertools import chain
from typing import Any, NamedTuple

from deepeval_ext.results.journal import events
from deepeval_ext.results.totals import totals
from deepeval_ext.results.writer import CASE_LISTS, SCHEMA_VERSION

_SINGLE_TURN, _CONVERSATIONAL, _SUPERSEDED = CASE_LISTS


class _Entry(NamedTuple):
    """A case stays a line of bytes until it is written, which is a third of its size as objects."""

    position: list[int]
    source: str | None
    attempt: str | None
    order: int | None
    line: bytes


class Assembly:
    def __init__(self, lines: Iterable[bytes]) -> None:
        self.start: dict[str, Any] = {}
        self.last_case_at = 0.0
        self._fields: dict[str | None, dict[str, Any]] = {}
        self._outcomes: dict[str | None, str] = {}
        self._lists: dict[str, list[_Entry]] = {name: [] for name in CASE_LISTS}
        tests: dict[str | None, str] = {}
        for event, line in events(lines):
            if "case" in event:
                case, attempt = event["case"], event.get("attempt")
                entry = _Entry(event["position"], event.get("source"), attempt, case.get("order"), line)
                self._lists[event["list"]].append(entry)
                self.last_case_at = max(self.last_case_at, event["at"])
                if attempt:
                    tests[attempt] = case["pytest"]["nodeId"]
            elif "fields" in event:
                _merge(self._fields.setdefault(event.get("source"), {}), event["fields"])
            elif "outcome" in event:
                self._outcomes[event["attempt"]] = event["outcome"]
            elif "start" in event:
                self.start = event["start"] | self.start
        self._set_aside_replaced_attempts(tests)

    @property
    def is_empty(self) -> bool:
        return not any(self._lists.values())

    def document(self, status: str, finished_at: float) -> dict[str, Any]:
        """The run file's content. Its case lists are iterators, good for one pass."""
        fields: dict[str, Any] = {}
        counted = sorted(chain(self._lists[_SINGLE_TURN], self._lists[_CONVERSATIONAL]), key=lambda e: e.position)
        for source in [*dict.fromkeys(entry.source for entry in counted if entry.source), None]:
            _merge(fields, self._fields.get(source, {}))
        started_at = self.start.get("at", finished_at)
        times = {"startedAt": _timestamp(started_at), "finishedAt": _timestamp(finished_at)}
        lists = {
            name: self._cases(entries, fields.get("hyperparameters"), status)
            for name, entries in self._lists.items()
            if entries or name != _SUPERSEDED
        }
        return {
            "schemaVersion": SCHEMA_VERSION,
            "run": {"id": self.start.get("id"), "status": status, **times, **self.start.get("about", {})},
            "runDuration": finished_at - started_at,
            **fields,
            **lists,
            **totals(
                json.loads(e.line)["case"] for e in chain(self._lists[_SINGLE_TURN], self._lists[_CONVERSATIONAL])
            ),
        }

    def _set_aside_replaced_attempts(self, tests: dict[str | None, str]) -> None:
        # Attempt IDs begin with their time. One with no outcome crashed, and counts unless it was tried again.
        latest = {tests[attempt]: attempt for attempt in sorted(tests, key=str)}
        replaced = {
            attempt
            for attempt, test in tests.items()
            if self._outcomes.get(attempt, "rerun" if latest[test] != attempt else "") == "rerun"
        }
        for name in (_SINGLE_TURN, _CONVERSATIONAL):
            entries = sorted(self._lists[name], key=lambda entry: entry.position)
            self._lists[name] = [entry for entry in entries if entry.attempt not in replaced]
            self._lists[_SUPERSEDED] += [entry for entry in entries if entry.attempt in replaced]

    def _cases(self, entries: list[_Entry], hyperparameters: Any, status: str) -> Iterator[dict[str, Any]]:
        renumber = len({entry.order for entry in entries} - {None}) < len(entries)
        for order, entry in enumerate(entries):
            case = json.loads(entry.line)["case"]
            if renumber:
                case["order"] = order
            own = self._fields.get(entry.source, {}).get("hyperparameters") if entry.source else None
            if own and own != hyperparameters:
                case["hyperparameters"] = own
            # In a run that ended well, a test that never reported took its worker down, which pytest calls failed.
            outcome = self._outcomes.get(entry.attempt, "failed" if status == "complete" else None)
            if entry.attempt and outcome:
                case["pytest"]["outcome"] = outcome
            yield case


def _merge(fields: dict[str, Any], more: dict[str, Any]) -> None:
    prompts = fields.get("prompts", [])
    fields.update(more)
    if prompts:
        fields["prompts"] = prompts + [prompt for prompt in more.get("prompts", []) if prompt not in prompts]


def _timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")
