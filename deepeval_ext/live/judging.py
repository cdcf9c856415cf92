"""What a run keeps about its judges."""

import threading
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from deepeval_ext.cache.store import Store
from deepeval_ext.storage.folders import Home
from deepeval_ext.storage.ledger import Ledger


class Judging:
    def __init__(self, home: Home | None = None, shared_ledger: Path | None = None) -> None:
        self.store = Store(home) if home else None
        self.ledger = Ledger(shared_ledger)
        self.tally: Counter[str] = Counter()
        """This process's calls: how many were `sent`, `unpriced` and `replayed`, their `cost`, and what was `saved`."""
        self.requests_in_flight = 0
        self.unpriced: set[str] = set()
        """The judges whose replies turned out to have no price."""
        self.out_of_quota: dict[object, tuple[float, str]] = {}
        """For each quota that is not worth waiting for, when it may be tried again, and the error until then."""
        self.turn = threading.RLock()  # the collector may close an abandoned call while it is held

    def count(self, amounts: Mapping[str, float]) -> None:
        with self.turn:
            self.tally.update(amounts)

    def close(self) -> None:
        self.ledger.close()
        if self.store:
            self.store.close()


def summary(tally: Mapping[str, float]) -> str | None:
    """The closing line: `Judge calls: 12 sent ($0.0066), 108 replayed ($0.0594 saved)`."""
    sent, replayed, unpriced = (int(tally.get(name, 0)) for name in ("sent", "replayed", "unpriced"))
    if not (sent or replayed):
        return None
    cost = _dollars(tally.get("cost", 0))
    if unpriced:
        cost = "no known price" if unpriced == sent else f"{cost}, and {unpriced:,} with no known price"
    saved = f" ({_dollars(tally['saved'])} saved)" if tally.get("saved") else ""
    return f"Judge calls: {sent:,} sent ({cost}), {replayed:,} replayed{saved}"


def _dollars(amount: float) -> str:
    return "$0" if not amount else f"${amount:,.2f}" if amount >= 1 else f"${amount:.4f}"
