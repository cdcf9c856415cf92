"""What a metric's author configured, told apart from what measuring left behind."""

import operator
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from deepeval_ext.measuring.constructor import Call, aliases_of
from deepeval_ext.measuring.objects import RECORD, attributes, clone, is_container, is_metric, parts, put

if TYPE_CHECKING:
    from deepeval_ext.measuring.blueprint import Blueprint
    from deepeval_ext.measuring.measurement import Measurement

VERDICT = frozenset({"success", "error", "skipped"})
"""Set by DeepEval's executors from outside the metric, and never part of a configuration."""
OUTCOME = VERDICT | {"score", "reason", "score_breakdown", "verbose_logs"}
RESULTS = OUTCOME | {"extra", "evaluation_cost", "evaluation_model", "input_tokens", "output_tokens"}
RUN_MODES = frozenset({"async_mode", "verbose_mode"})
"""Also set by the executors. They are copied, but say nothing about the answer."""


class Record:
    """Kept in the metric's own `__dict__`, so that it lives exactly as long as the metric."""

    def __init__(self, metric: Any, call: Call | None, origin: "Blueprint | None" = None) -> None:
        self.owner = id(metric)
        self.call = call
        """None if the metric was built before the import, unpickled or deep-copied."""
        self.origin = origin
        """For a copy, what it was built from."""
        self.aliases: dict[str, str] = origin.record.aliases if origin else aliases_of(metric)
        self.edited: set[str] = set(origin.edited) if origin else set()
        """Attributes that were changed outside `__init__` and `measure`."""
        self.written: set[str] = set()
        """Attributes that measuring changed."""
        self.running: Measurement | None = None
        self.last: Measurement | None = None
        self._holds = 0
        now = attributes(metric)
        self.assigned: dict[str, Any] = {name: now[name] for name in origin.assigned if name in now} if origin else {}
        """The edits that put the user's own object in an attribute, rather than changing one in place."""
        self._marks = self._mark(now)
        self._before = {name: self._freeze(name, value) for name, value in now.items()}
        if not call and not origin and now.get("success") is not None:
            # It was measured before it was first seen.
            for name in OUTCOME & now.keys():
                self._before[name] = type(now[name])() if type(now[name]) in (dict, list) else None
                self.written.add(name)
        vars(metric)[RECORD] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()  # a pickle or deep copy of the metric holds nothing of ours

    def configuration(self, metric: Any) -> dict[str, Any]:
        """The metric's attributes as they would be had it never measured."""
        self._note_edits(metric)
        now = attributes(metric)
        # Mid-measurement, what is being written is not known yet.
        unsettled = now.keys() - RUN_MODES if self._holds else self.written | VERDICT
        settled = {name: value for name, value in now.items() if name not in unsettled}
        earlier = {name: self.assigned.get(name, value) for name, value in self._before.items() if name not in settled}
        return settled | earlier

    @property
    def is_measuring(self) -> bool:
        return self._holds > 0

    def is_configured(self, name: str) -> bool:
        return name in self._before

    def has_no_score_yet(self, metric: Any) -> bool:
        """Whether its score is still the one that it was built with, or that of a thread that was left behind."""
        return self.running is not None or metric.score is self._before.get("score", type(metric).score)

    def clear_results(self, metric: Any) -> None:
        own = vars(metric)
        # A metric may name its own model just once, as it loads it.
        for name in RESULTS if self.last and self.last.calls else RESULTS - {"evaluation_model"}:
            if name in self._before:
                put(metric, name, clone(self._before[name]))
            else:
                own.pop(name, None)
        if "extra" not in self._before and type(shared := getattr(type(metric), "extra", None)) is dict:
            own["extra"] = clone(shared)

    @contextmanager
    def measuring(self, metric: Any) -> Iterator[None]:
        """Whatever changes in the metric meanwhile is a result, not an edit."""
        self._note_edits(metric)
        self._holds += 1
        try:
            yield
        finally:
            self._holds -= 1
            if not self._holds:
                self.written.update(self._changes(metric)[1])

    def _note_edits(self, metric: Any) -> None:
        if self._holds:
            return
        previous = self._marks
        now, changed = self._changes(metric)
        for name in changed - VERDICT:
            self.written.discard(name)
            self.edited.add(name)
            if name not in now:
                self._before.pop(name, None)
                self.assigned.pop(name, None)
                continue
            self._before[name] = self._freeze(name, now[name])
            if name not in previous or previous[name][0] is not now[name]:
                self.assigned[name] = now[name]

    def _changes(self, metric: Any) -> tuple[dict[str, Any], set[str]]:
        now = attributes(metric)
        old, self._marks = self._marks, self._mark(now)
        same = {name for name in old.keys() & now.keys() if _identical(old[name], self._marks[name])}
        return now, (old.keys() | now.keys()) - same

    def _mark(self, now: dict[str, Any]) -> dict[str, list[Any]]:
        if self.origin:  # there is a copy for every case, so copies are watched cheaply: for assignments alone
            return {name: [value] for name, value in now.items()}
        stop = {self.owner, *(self.call.shared if self.call else ())}
        return {name: parts(value, stop) for name, value in now.items()}

    def _freeze(self, name: str, value: Any) -> Any:
        if not is_container(value) or (self.origin and name not in RESULTS):
            return value
        kept = self.call.kept.values() if self.call and name not in RESULTS else ()
        return clone(value, made={id(container): container for container in kept})


def _identical(old: list[Any], new: list[Any]) -> bool:
    return len(old) == len(new) and all(map(operator.is_, old, new))


def record_of(metric: Any) -> Record:
    record = vars(metric).get(RECORD)
    return record if record is not None and record.owner == id(metric) else Record(metric, call=None)


def configuration_of(value: Any) -> dict[str, Any] | None:
    """For a metric, everything about it that can change its answer; None for any other object."""
    if not is_metric(value):
        return None
    record = record_of(value)
    settings = {name: item for name, item in sorted(record.configuration(value).items()) if name not in RUN_MODES}
    given = record.call.as_given() if record.call and record.call.can_be_replayed else {}
    return {"attributes": settings, "arguments": sorted(given.items(), key=lambda pair: str(pair[0]))}
