"""What the layer remembers about a metric: what its author configured, told apart from what measuring left."""

import operator
from collections.abc import Iterable
from typing import Any

from deepeval_ext.metrics.configuration import OUTCOME, RESULTS, RUN_MODES, VERDICT, Configuration
from deepeval_ext.metrics.constructor import Call, aliases_of, signature_of
from deepeval_ext.metrics.objects import SCALARS, attributes, clone, is_container, is_small, parts, put
from deepeval_ext.stock import AnyMetric

Marks = dict[str, tuple[int, list[Any]]]
"""For each attribute that can change in place, its length and its parts."""


class _Attributes(dict[str, Any]):
    """A metric's `__dict__`, with a place for its record that is not among its keys.

    In a table of the layer's, even a weak one, the record would keep alive any metric that refers to itself.
    """

    __slots__ = ("record",)
    record: "Record"

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (), None, None, iter(self.items())  # a pickle or deep copy of the metric holds nothing of ours


class Record:
    def __init__(self, metric: AnyMetric, call: Call | None, origin: Configuration | None = None) -> None:
        self._owner = id(metric)
        self.call = call
        self.origin = origin
        """For a copy, what it was built from."""
        self.running: list[Any] = []
        """The measurements that are under way on this object."""
        self.is_shared = False
        """Measurements have overlapped on it, so a result may be waiting for another caller to read it."""
        self.has_judges_name = False
        """Its `evaluation_model` was filled in from the calls of its last measurement."""
        self.edited: set[str] = set(origin.edited) if origin else set()
        self.written: set[str] = set()
        """The attributes that measuring changed."""
        self._aliases = origin.aliases if origin else aliases_of(metric)
        self._holds = 0
        self._seen = now = attributes(metric)
        self._marks = self._mark(now)
        self._assigned = {name: now[name] for name in origin.assigned if name in now} if origin else {}
        self._configured = now | self._frozen(now, RESULTS & now.keys() if origin else now)
        if not call and not origin and now.get("success") is not None:  # it was measured before it was first seen
            for name in OUTCOME & now.keys():
                self._configured[name] = type(now[name])() if type(now[name]) in (dict, list) else None
                self.written.add(name)
        own = _Attributes(vars(metric))
        own.record = self
        object.__setattr__(metric, "__dict__", own)

    @property
    def is_held(self) -> bool:
        return self._holds > 0

    def hold(self, metric: AnyMetric) -> None:
        """Until `release`, whatever changes in the metric is a result and not an edit."""
        self._note_edits(metric)
        self._holds += 1

    def release(self, metric: AnyMetric) -> None:
        self._holds -= 1
        if not self._holds:
            self.written |= self._changes(metric)

    def configuration(self, metric: AnyMetric) -> Configuration:
        self._note_edits(metric)
        now = attributes(metric)
        # Mid-measurement, what is being written is not known yet.
        unsettled = now.keys() - RUN_MODES if self._holds else self.written | VERDICT
        settings = self._configured | self._assigned | {name: now[name] for name in now.keys() - unsettled}
        current = {name: now[name] for name in now.keys() - RESULTS} | {
            n: settings[n] for n in RESULTS & settings.keys()
        }
        edits = frozenset(self.edited), frozenset(self._assigned)
        return Configuration(metric, signature_of(type(metric)), self.call, self._aliases, current, settings, *edits)

    def is_configured(self, name: str) -> bool:
        return name in self._configured

    def has_no_score_yet(self, metric: AnyMetric) -> bool:
        """Whether its score is still the one that it was built with, or that of a thread that was left behind."""
        return bool(self.running) or metric.score is self._configured.get("score", getattr(type(metric), "score", None))

    def clear_results(self, metric: AnyMetric) -> None:
        own = vars(metric)
        # A metric may name its own model just once, as it loads it.
        names = RESULTS if self.has_judges_name else RESULTS - {"evaluation_model"}
        for name in names:
            if name in self._configured:
                put(metric, name, clone(self._configured[name]))
            else:
                own.pop(name, None)
        self.has_judges_name = False
        if "extra" not in self._configured and type(shared := getattr(type(metric), "extra", None)) is dict:
            own["extra"] = clone(shared)

    def _note_edits(self, metric: AnyMetric) -> None:
        if self._holds:
            return
        before = self._seen
        for name in self._changes(metric) - VERDICT:
            self.written.discard(name)
            self.edited.add(name)
            if name not in self._seen:
                self._configured.pop(name, None)
                self._assigned.pop(name, None)
                continue
            self._configured |= {name: self._seen[name]} | self._frozen(self._seen, [name])
            if name not in before or before[name] is not self._seen[name]:
                self._assigned[name] = self._seen[name]

    def _changes(self, metric: AnyMetric) -> set[str]:
        """The attributes that have changed since the last look."""
        before, old_marks = self._seen, self._marks
        self._seen = now = attributes(metric)
        self._marks = marks = self._mark(now)
        changed = {name for name, value in now.items() if name not in before or before[name] is not value}
        changed |= before.keys() - now.keys()
        return changed | {name for name in marks.keys() - changed if not _is_same(marks[name], old_marks[name])}

    def _mark(self, now: dict[str, Any]) -> Marks:
        if self.origin:  # there is a copy for every case, so copies are watched cheaply: for assignments alone
            return {}
        stop = {self._owner, *(self.call.shared if self.call else ())}
        return {
            name: (len(value) if type(value) in (list, dict, set) else 0, parts(value, stop))
            for name, value in now.items()
            if type(value) not in SCALARS and id(value) not in stop
        }

    def _frozen(self, now: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
        """Copies of the small containers among these attributes, but for those that the caller shares."""
        containers = {name: now[name] for name in names if is_container(now[name])}
        shared = self.call.shared if self.call and containers else ()
        return {
            name: clone(value)
            for name, value in containers.items()
            if name in RESULTS or (id(value) not in shared and is_small(value))
        }


def _is_same(mark: tuple[int, list[Any]], other: tuple[int, list[Any]]) -> bool:
    return mark[0] == other[0] and len(mark[1]) == len(other[1]) and all(map(operator.is_, mark[1], other[1]))


def record_of(metric: AnyMetric) -> Record:
    own = vars(metric)
    return own.record if type(own) is _Attributes and own.record._owner == id(metric) else Record(metric, call=None)


def configuration_of(metric: AnyMetric) -> Configuration:
    return record_of(metric).configuration(metric)
