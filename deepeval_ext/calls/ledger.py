"""Totals that the threads and processes of one run have to agree on as it goes. They end with the run."""

import math
import sqlite3
import threading
import time
from pathlib import Path
from typing import Any

from deepeval_ext.notices import warn_once

_SECONDS_TO_WAIT = 30
_TOTAL = "SELECT total(amount) FROM entries WHERE topic = :topic AND expires_at > :now"
_ADD = (
    "INSERT INTO entries VALUES (:topic, '', :amount, :never) "
    "ON CONFLICT (topic, holder) DO UPDATE SET amount = amount + :amount"
)
_RESERVE = f"INSERT OR REPLACE INTO entries SELECT :topic, :holder, :amount, :now + :seconds WHERE ({_TOTAL}) < :limit"
_RELEASE = "DELETE FROM entries WHERE topic = :topic AND holder = :holder"
_ADDED = "SELECT total(amount) FROM entries WHERE topic = :topic AND holder = ''"
_HELD = "SELECT count(*) FROM entries WHERE topic = :topic AND holder = :holder"


class Ledger:
    """Each change is atomic. Opened on first use, in memory unless it is given a `path` to share."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.RLock()  # the collector may close an abandoned call while it is held

    def add(self, topic: str, amount: float) -> float:
        """Returns all that has been added to the topic."""
        return self._execute(_ADD, _ADDED, topic=topic, amount=amount, never=math.inf)

    def added(self, topic: str) -> float:
        return self._execute(_ADDED, topic=topic)

    def reserve(self, topic: str, holder: str, seconds: float, amount: float = 1, limit: float = 1) -> bool:
        """Hold an amount, if what is added to the topic and held on it is below the limit. By default, a lock.

        It lapses after so many `seconds`, since its process may die.
        """
        return bool(
            self._execute(_RESERVE, _HELD, topic=topic, holder=holder, seconds=seconds, amount=amount, limit=limit)
        )

    def release(self, topic: str, holder: str) -> None:
        self._execute(_RELEASE, _HELD, topic=topic, holder=holder)

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = self._path = None  # a thread that outlives the run must not make the file again

    def _execute(self, *statements: str, **values: Any) -> float:
        """Runs them as one, and returns the number that the last selects."""
        with self._lock:
            try:
                with self._open() as database:
                    rows = [database.execute(each, values | {"now": time.time()}).fetchall() for each in statements]
                return float(rows[-1][0][0])
            except sqlite3.Error as error:
                if self._path is None:
                    raise
                warn_once(f"Each worker has its own budget, because {self._path} failed: {error}")
                self.close()
                return self._execute(*statements, **values)

    def _open(self) -> sqlite3.Connection:
        if self._connection is None:
            database = sqlite3.connect(self._path or ":memory:", timeout=_SECONDS_TO_WAIT, check_same_thread=False)
            self._connection = database
            database.execute("PRAGMA journal_mode = MEMORY")
            database.execute("PRAGMA synchronous = OFF")
            database.execute(
                "CREATE TABLE IF NOT EXISTS entries (topic, holder, amount, expires_at, UNIQUE (topic, holder))"
            )
        return self._connection
