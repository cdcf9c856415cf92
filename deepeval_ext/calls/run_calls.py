"""What all the judge calls of one run share."""

import threading
import time
from collections import Counter
from pathlib import Path

from deepeval_ext.calls.budget import Budget
from deepeval_ext.calls.ledger import Ledger
from deepeval_ext.calls.store import Store
from deepeval_ext.storage.folders import DataFolder


class RunCalls:
    """A run's cache, budget and tally, and how long its requests have waited."""

    def __init__(
        self, home: DataFolder | None = None, shared_ledger: Path | None = None, *, belongs_to_a_run: bool = True
    ) -> None:
        self.belongs_to_a_run = belongs_to_a_run
        """Not so for direct calls in a script or a notebook, which may come hours apart."""
        self.store = Store(home) if home else None
        self.ledger = Ledger(shared_ledger)
        self.budget = Budget(self.ledger)
        self.tally: Counter[str] = Counter()
        """This process's calls: how many were `sent`, `unpriced` and `replayed`, their `seconds` and `cost`, what was
        `saved`, the `costOutsideCases`, which is in no result, and the `secondsOneAtATime` that tests waited."""
        self.used_up_quotas: dict[int, tuple[float, str]] = {}
        """For each quota that is not worth waiting for, when it may be tried again, and the error until then."""
        self.seconds_held_back = 0.0
        """How long requests have waited for a quota or for their turn. That is not part of any timeout."""
        self._held_back_until = 0.0
        self._lock = threading.RLock()  # the collector may close an abandoned call while it is held

    def count(self, **amounts: float) -> None:
        with self._lock:
            self.tally.update(amounts)

    def extend_deadlines(self, since: float) -> None:
        """Note a wait that lasted until now. Waits that overlap count once."""
        with self._lock:
            now = time.monotonic()
            self.seconds_held_back += now - max(since, self._held_back_until)
            self._held_back_until = now

    def close(self) -> None:
        self.ledger.close()
        if self.store:
            self.store.close()
