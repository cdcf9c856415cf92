"""What the layer remembers about a metric: what its author configured, told apart from what measuring left."""

import threading
import weakref
from functools import partial
from typing import Any

from deepeval_ext.metrics import objects
from deepeval_ext.metrics.configuration import OUTCOME, RESULTS, RUN_MODES, VERDICT, Configuration
from deepeval_ext.metrics.constructor import Arguments, aliases_of
from deepeval_ext.metrics.objects import ABSENT, SCALARS, attributes, clone, fingerprint, identity, put
from deepeval_ext.stock import AnyMetric

_records: dict[int, "Record"] = {}
"""By the ID of each live metric. A record holds only its metric's data, since an object may refer back to it."""


class Record:
    def __init__(self, metric: AnyMetric, arguments: Arguments | None, origin: Configuration | None = None) -> None:
        self.is_copy = origin is not None
        self.origin = origin
        """For a copy that has not been edited, what it was built from."""
        self.use_count = 0
        """How many measurements and sync runs are using it."""
        self.running: list[Any] = []
        """The measurements that are under way on it."""
        self.has_overlapped = False
        """Measurements have overlapped on it, so a result may be waiting for another caller to read it."""
        self.has_judges_name = False
        """Its `evaluation_model` was filled in from the calls of its last measurement."""
        self._lock = threading.RLock()  # or one thread could copy the metric while another is still noting an edit
        self._arguments = arguments
        self._aliases = origin.aliases if origin else aliases_of(metric)
        self._shared_ids = {id(metric), *(origin.shared_ids if origin else arguments.ids if arguments else ())}
        self._edited = set(origin.edited if origin else ())
        self._written_by_measuring: set[str] = set()
        now = attributes(metric)
        self._fingerprints = self._fingerprint(now)
        self.configured = {name: self._snapshot(name, value) for name, value in now.items()}
        """Each attribute as its constructor or its user left it. `ABSENT` stands for more than a little data."""
        if not (arguments or origin) and now.get("success") is not None:  # it measured before it was first seen
            for name in OUTCOME & now.keys():
                self.configured[name] = type(now[name])() if type(now[name]) in (dict, list) else None
                self._written_by_measuring.add(name)
        self._removal = weakref.ref(metric, partial(_records.pop, id(metric)))
        _records[id(metric)] = self

    def begin_use(self, metric: AnyMetric) -> None:
        """Until `end_use`, whatever changes in the metric is a result and not an edit."""
        with self._lock:
            self._note_edits(metric)
            self.use_count += 1

    def end_use(self, metric: AnyMetric) -> None:
        with self._lock:
            self.use_count -= 1
            if not self.use_count:
                self._written_by_measuring |= self._take_changes(attributes(metric))

    def configuration(self, metric: AnyMetric) -> Configuration:
        with self._lock:
            self._note_edits(metric)
            now, configured = attributes(metric), dict(self.configured)
            # While it is in use, what is being written is not known yet.
            written = now.keys() - RUN_MODES if self.use_count else self._written_by_measuring | VERDICT
        settings = {name: now[name] for name in now if name in configured or name not in written}
        settings |= {name: then for name, then in configured.items() if name in written and then is not ABSENT}
        current = settings | {name: now[name] for name in now.keys() - RESULTS}
        edited, shared_ids = frozenset(self._edited), frozenset(self._shared_ids)
        return Configuration(metric, self._arguments, self._aliases, current, settings, edited, shared_ids)

    def clear_results(self, metric: AnyMetric) -> None:
        own = vars(metric)
        # A metric may name its own model just once, as it loads it.
        for name in RESULTS if self.has_judges_name else RESULTS - {"evaluation_model"}:
            if name in self.configured:
                put(metric, name, clone(self.configured[name]))
            else:
                own.pop(name, None)
        self.has_judges_name = False
        if "extra" not in self.configured and type(shared := getattr(type(metric), "extra", None)) is dict:
            own["extra"] = clone(shared)

    def _note_edits(self, metric: AnyMetric) -> None:
        if self.use_count:
            return
        before, now = self._fingerprints, attributes(metric)
        for name in self._take_changes(now) - VERDICT:
            self._edited.add(name)
            self._written_by_measuring.discard(name)
            self.origin = self.origin if name in RUN_MODES else None
            if name not in now:
                self.configured.pop(name, None)
                continue
            is_assigned = name not in before or before[name][0] != identity(now[name])
            if is_assigned and name not in RESULTS and not objects.is_immutable(now[name]):
                self._shared_ids.add(id(now[name]))
                self._fingerprints = self._fingerprint(now)
            self.configured[name] = self._snapshot(name, now[name])

    def _take_changes(self, now: dict[str, Any]) -> set[str]:
        """The attributes that have changed since the last look."""
        before, self._fingerprints = self._fingerprints, self._fingerprint(now)
        changed = {name for name, mark in self._fingerprints.items() if before.get(name) != mark}
        return changed | (before.keys() - now.keys())

    def _fingerprint(self, now: dict[str, Any]) -> dict[str, tuple[Any, Any]]:
        return {name: (identity(v), self._is_own(v) and fingerprint(v, self._shared_ids)) for name, v in now.items()}

    def _is_own(self, value: Any) -> bool:
        """Whether to look inside it. There is a copy for every case, so in a copy only assignments are noticed."""
        return not (self.is_copy or type(value) in SCALARS or id(value) in self._shared_ids)

    def _snapshot(self, name: str, value: Any) -> Any:
        if objects.is_immutable(value):
            return value
        is_own_data = self._is_own(value) and objects.is_small_container(value) and objects.is_data(value)
        return clone(value) if name in RESULTS or is_own_data else ABSENT


def record_of(metric: AnyMetric) -> Record:
    return _records.get(id(metric)) or Record(metric, arguments=None)


def configuration_of(metric: AnyMetric) -> Configuration:
    return record_of(metric).configuration(metric)
