"""The cache of a judge's replies, by the requests that they answered.

A reply is stored as soon as it is whole, so that a run that is killed keeps it and other cases can share it. It is
removed again if its metric refuses it.
"""

import json
import logging
from collections.abc import Callable
from dataclasses import dataclass, field

from deepeval_ext.calls.bodies import Reply, strings_in
from deepeval_ext.calls.run_calls import RunCalls
from deepeval_ext.calls.store import Store
from deepeval_ext.errors import JudgeError
from deepeval_ext.results.credentials import Strictness
from deepeval_ext.results.secrets import Secrets

log = logging.getLogger(__name__)

_KEPT_HEADERS = ("content-type", "x-amzn-bedrock-")


@dataclass(eq=False)
class Slot:
    """One request's place in the cache."""

    key: str
    reply: Reply | None = None
    cost: float | None = None
    """What the reply cost when it was sent."""
    is_fresh: bool = False
    has_failed: bool = False
    """Its request got no whole reply, or one that was refused, so a retry takes the same place."""


@dataclass
class CaseReplies:
    """What the measurements of one case share."""

    sample_numbers: dict[str, int] = field(default_factory=dict)
    """Its place among the run's identical cases, for each request that a measurement began with."""
    stored: list[Slot] = field(default_factory=list)

    def remove_those_with_secrets(self, store: Store, secrets: Secrets) -> None:
        """A secret may first be met after a reply that quotes it, as among the params of a later metric."""
        for slot in self.stored:
            if slot.reply and _holds_a_secret(slot.reply, secrets):
                store.remove(slot.key)


class Replay:
    """The replies of one measurement, with those inside it.

    If it sends one request twice, as for three votes, each gets its own reply. So does each `repeat` of a test, and
    each of a run's cases that have the same `case_digest`.
    """

    def __init__(
        self,
        run_calls: RunCalls,
        writes: bool,
        secrets: Callable[[], Secrets],
        case: CaseReplies,
        case_digest: str | None = None,
        repeat: int = 0,
    ) -> None:
        assert run_calls.store
        self.writes = writes
        self._store = run_calls.store
        self._ledger = run_calls.ledger
        self._secrets = secrets
        self._case = case
        self._case_digest = case_digest
        self._repeat = repeat
        self._sample: str | None = None
        self._slots: dict[str, Slot] = {}

    def slot_for(self, request_key: str) -> Slot:
        self._sample = self._sample or f"{self._repeat}.{self._number_the_case(request_key)}"
        times_asked = 1
        while True:
            slot = Slot(f"reply {request_key} {self._sample} {times_asked}")
            if (taken := self._slots.setdefault(slot.key, slot)) is slot or taken.has_failed:
                taken.has_failed = False
                return taken
            times_asked += 1

    def _number_the_case(self, first_request: str) -> int:
        """Identical cases are told apart only if they ask the same, so that a test keeps its number when run alone."""
        if self._case_digest is None:
            return 1
        topic = f"cases {self._case_digest} {first_request} {self._repeat}"
        if topic not in self._case.sample_numbers:
            self._case.sample_numbers[topic] = int(self._ledger.add(topic, 1))
        return self._case.sample_numbers[topic]

    def load(self, slot: Slot) -> bool:
        if (entry := self._store.get(slot.key)) is None:
            return False
        head, _, body = entry.partition(b"\n")
        headers, slot.cost = json.loads(head)
        slot.reply = Reply(200, headers, body)
        return True

    def store(self, slot: Slot, reply: Reply, cost: float | None) -> None:
        slot.reply, slot.cost, slot.is_fresh = reply, cost, True
        if not self.writes:
            return
        if not reply.text or _holds_a_secret(reply, self._secrets()):
            log.debug("%s is not stored: it is empty, or holds a secret", slot.key)
            return
        headers = {name: value for name, value in reply.headers.items() if name.startswith(_KEPT_HEADERS)}
        self._store.put({slot.key: json.dumps([headers, cost]).encode() + b"\n" + reply.body})
        self._case.stored.append(slot)

    def discard_after_error(self, slots: list[Slot], error: BaseException) -> None:
        """Drop the fresh replies or, if there are none and the error says that a reply was bad, the replayed ones."""
        if not self.writes or any(slot.has_failed for slot in slots):
            return  # a request that failed, or a reply that is discarded already, explains the error
        fresh = [slot for slot in slots if slot.is_fresh]
        for slot in fresh or (slots if isinstance(error, JudgeError | ValueError) else []):
            self._store.remove(slot.key)
            slot.reply, slot.has_failed = None, True


def _holds_a_secret(reply: Reply, secrets: Secrets) -> bool:
    # A stream may split a secret between two events, so the joined text is read too.
    return any(secrets.mask(text, Strictness.ADDED) != text for text in {*strings_in([reply.text, reply.events])})
