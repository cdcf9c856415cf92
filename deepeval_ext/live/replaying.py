"""The cache of a judge's replies.

A fresh reply goes at once into the run's ledger, where other cases that ask the same find it. It goes into the store
only when its metric has not refused it and its case has ended, when all the case's secrets are known.
"""

import json
import logging
import time
import uuid
from asyncio import CancelledError
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from deepeval_ext.cache.judges import Identity
from deepeval_ext.cache.questions import likeness
from deepeval_ext.cache.replies import holds_a_secret
from deepeval_ext.live import context, runs
from deepeval_ext.live.context import Case, Measurement
from deepeval_ext.metrics.errors import JudgeError
from deepeval_ext.metrics.findings import params_of
from deepeval_ext.notices import tell_once
from deepeval_ext.patching import find, is_applied
from deepeval_ext.results.secrets import Secrets
from deepeval_ext.results.values import case_to_json

log = logging.getLogger(__name__)

_LONGEST_WAIT = 30
"""Seconds to wait for another case's request. Its worker may have died."""


class Slot:
    """One question's place in the cache."""

    def __init__(self, replies: "Replies", key: str, is_lasting: bool) -> None:
        self.key = key
        self.asker = context.current_measurement()
        self.entry: dict[str, Any] | None = None
        """The `reply`, its `cost`, and whether a measurement that used it has ended well: `proven`."""
        self.is_stored = False
        self.is_rubric = False
        self.store = replies.judging.store if replies.reads and is_lasting else None
        self.writes = replies.writes
        self.ledger = replies.judging.ledger
        self._secrets = replies.secrets
        self._name = uuid.uuid4().hex
        self._sender: str | None = None
        self._gives_up_at = time.monotonic() + _LONGEST_WAIT

    def is_awaited(self) -> bool:
        """Look for the reply. True while another case's request for it is under way."""
        if self._look():
            return False
        if self._sender is None:
            self._sender = self.ledger.set_default(f"sender {self.key}", self._name)
        is_others = self._sender != self._name and self.ledger.get(f"sender {self.key}") == self._sender
        if is_others and time.monotonic() < self._gives_up_at:
            return True
        self._look()  # it may have come since
        return False

    def _look(self) -> bool:
        if shared := self.ledger.get(self.key):
            self.entry = json.loads(shared)
        elif self.store and (stored := self.store.get(self.key)):
            self.entry, self.is_stored = stored, True
            if self.is_rubric:  # for the batches of this run that do not read the cache
                self.ledger.set_default(self.key, json.dumps(stored))
        return self.entry is not None

    def fill(self, reply: Any, cost: float | None) -> bool:
        """Offer a fresh reply to the run. False if another came first, which then is the `entry`."""
        if reply is None or holds_a_secret(reply, self._secrets):
            log.debug("The reply to %s is not kept: it holds a secret, or has no form in JSON", self.key)
            return True
        offered = json.dumps({"reply": reply, "cost": cost})
        first: str = self.ledger.set_default(self.key, offered)
        self.entry = json.loads(first)
        return first == offered

    def release(self) -> None:
        """Let the cases that wait for this request go on."""
        if self._sender == self._name:
            self._sender = None
            self.ledger.remove(f"sender {self.key}")

    def discard(self) -> None:
        self.ledger.remove(self.key)
        if self.store and self.writes and (self.is_stored or self.is_rubric):
            self.store.remove(self.key)
        self.entry, self.is_stored = None, False


class Replies:
    """The replies that one measurement, with those inside it, has had."""

    def __init__(self, measurement: Measurement) -> None:
        self.judging = runs.current_judging()
        self.reads, self.writes = _switches(measurement)
        self.slots: list[Slot] = []
        self.failures: list[BaseException] = []
        """What the judges raised."""
        self._measurement = measurement
        self._secrets: Secrets | None = None
        self._times_asked = Counter[str]()
        self._sample: str | None = None

    @property
    def secrets(self) -> Secrets:
        if self._secrets is None:
            measurement = self._measurement
            self._secrets = secrets = measurement.case.secrets if measurement.case else Secrets.of_environment()
            params_of(context.configuration_behind(measurement.metric), secrets)
            for name in ("metadata", "additional_metadata", "tools_called"):
                case_to_json(getattr(measurement.test_case, "__dict__", {}).get(name), secrets)
        return self._secrets

    def slot(self, judge: Identity, question: str, rubric: list[Slot] | None) -> Slot:
        """A `rubric` is the same for every case, and collects its slots itself."""
        key = f"reply {judge.key} {question}"
        if rubric is None:
            with self.judging.turn:
                self._sample = self._sample or self._number_the_case(key)
                self._times_asked[key] += 1
                key += f" {self._sample} {self._times_asked[key]}"
        slot = Slot(self, key, judge.is_lasting)
        slot.is_rubric = rubric is not None
        (self.slots if rubric is None else rubric).append(slot)
        return slot

    def _number_the_case(self, first_question: str) -> str:
        """Like cases are told apart only if they ask the same, so that a test keeps its number when it runs alone."""
        case, plugin = self._measurement.case, runs.pytest_plugin()
        repeat = plugin.repeat if plugin else 0
        kind = f"like {likeness(self._measurement.test_case)} {first_question} {repeat}"
        numbers = case.sample_numbers if case else {}
        if kind not in numbers:
            numbers[kind] = self.judging.ledger.add(kind, 1)
        return f"{repeat}.{numbers[kind]}"

    def conclude(self, error: BaseException | None, inner: Measurement | None = None) -> None:
        """The measurement has ended, or an `inner` one has, or its case has ended without it. Keep what is sound."""
        slots = [slot for slot in self.slots if not inner or (slot.asker and inner in slot.asker.and_outer())]
        self.slots = [slot for slot in self.slots if slot not in slots] if inner else []
        is_cut_short = error is not None and (
            _is_an_interruption(error) or any(error is each for each in self.failures)
        )
        self.settle(slots, error if not is_cut_short else None, is_proven=error is None)

    def settle(self, slots: list[Slot], refusal: BaseException | None, is_proven: bool) -> None:
        for slot in slots:
            slot.release()
        slots = [slot for slot in slots if slot.entry]
        if refusal:
            return _discard_the_suspects(slots, refusal)
        fresh = [slot for slot in slots if slot.entry and not slot.entry.get("proven")]
        for slot in fresh:
            slot.entry = {**(slot.entry or {}), "proven": is_proven}
        case = self._measurement.case
        if case and case.is_open:
            case.sound_replies += fresh
        elif fresh:
            _store(fresh, self.secrets)
        return None


def _is_an_interruption(error: BaseException) -> bool:
    return not isinstance(error, Exception) or type(error).__name__ == "TimeoutError"


def _discard_the_suspects(slots: list[Slot], refusal: BaseException) -> None:
    """A reply that has served before is blamed last, and never for what looks like a slip in the metric's code."""
    suspects = [slot for slot in slots if slot.entry and not slot.entry.get("proven")]
    for slot in suspects or (slots if isinstance(refusal, JudgeError | ValueError) else []):
        slot.discard()


def _store(slots: Iterable[Slot], secrets: Secrets) -> None:
    kept = [slot for slot in slots if slot.store and slot.writes and not holds_a_secret(slot.entry, secrets)]
    if kept and (store := kept[0].store):
        store.put({slot.key: slot.entry for slot in kept})
        for slot in kept:
            if not (slot.is_stored or slot.is_rubric):
                slot.ledger.remove(slot.key)


def _switches(measurement: Measurement) -> tuple[bool, bool]:
    """Whether replies are read, and whether they are written."""
    plugin, batch = runs.pytest_plugin(), measurement.batch
    if not (is_applied("cache") and (plugin or batch)):
        return False, False
    reads, writes = (batch and batch.cache_switches) or (bool(find("should_use_cache", "utils")()), True)
    reads = reads or bool(plugin and plugin.wants_cache)
    return reads, reads and writes


def replies_of(measurement: Measurement) -> Replies:
    while measurement.outer:
        measurement = measurement.outer
    if measurement.replies is None:
        measurement.replies = Replies(measurement)
        if measurement.case and measurement.case.is_open:
            measurement.case.replies.append(measurement.replies)
    replies: Replies = measurement.replies
    return replies


def measured(measurement: Measurement, error: BaseException | None) -> None:
    """A metric may also report a failure in its `error`, without raising."""
    if not measurement.has_asked:
        return
    error = error or (ValueError() if measurement.metric.error else None)
    if not measurement.outer:
        replies_of(measurement).conclude(error)
        replies_of(measurement).failures.clear()  # their tracebacks would keep the metric alive
        measurement.replies = None
    elif error:  # which the metric that holds this one may get over
        replies_of(measurement).conclude(error, inner=measurement)


def case_ended(case: Case) -> None:
    for replies in case.replies:
        replies.conclude(CancelledError())  # nothing is left in those of the measurements that ended
    _store(case.sound_replies, case.secrets)


@contextmanager
def writing_a_rubric(measurement: Measurement) -> Iterator[None]:
    """What the metric asks in here is answered once for the whole run, whether or not the cache is on."""
    __tracebackhide__ = True
    measurement.rubric = slots = list[Slot]()
    refusal = None
    try:
        yield
    except BaseException as error:
        refusal = error
        raise
    finally:
        measurement.rubric = None
        replies_of(measurement).settle(slots, refusal, is_proven=True)


def tell_of_an_unreadable(judge: Any) -> None:
    tell_once(f"{type(judge).__name__} cannot be fingerprinted, so its replies are not cached")
