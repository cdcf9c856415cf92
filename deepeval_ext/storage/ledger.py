"""What the threads and processes of one run have to agree on as it goes. It ends with the run."""

import sqlite3
import threading
from pathlib import Path
from typing import Any

from deepeval_ext.notices import tell_once

_SECONDS_TO_WAIT = 30


class Ledger:
    """Values by key, each change atomic. Opened on first use, in memory unless it is given a `path` to share."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self._connection: sqlite3.Connection | None = None
        self._turn = threading.RLock()  # the collector may close an abandoned call while it is held

    def get(self, key: str) -> Any:
        return self._change(key)

    def add(self, key: str, amount: float) -> Any:
        """Returns the new total."""
        return self._change(key, ("INSERT OR IGNORE INTO ledger VALUES (?, 0)", key), (_ADD, amount, key))

    def set_default(self, key: str, value: str) -> Any:
        """Returns the value that was set first."""
        return self._change(key, ("INSERT OR IGNORE INTO ledger VALUES (?, ?)", key, value))

    def remove(self, key: str) -> None:
        self._change(key, ("DELETE FROM ledger WHERE key = ?", key))

    def close(self) -> None:
        with self._turn:
            self._close()

    def _change(self, key: str, *statements: tuple[Any, ...]) -> Any:
        with self._turn:
            try:
                return self._execute(key, statements)
            except sqlite3.Error as error:
                tell_once(f"Each worker has its own budget and rubrics, because {self.path} failed: {error}")
                self._close()
                return self._execute(key, statements)

    def _execute(self, key: str, statements: tuple[tuple[Any, ...], ...]) -> Any:
        with self._open() as database:
            for statement, *values in statements:
                database.execute(statement, values)
            rows = database.execute("SELECT value FROM ledger WHERE key = ?", [key]).fetchall()
        return rows[0][0] if rows else None

    def _open(self) -> sqlite3.Connection:
        if self._connection is None:
            self._connection = sqlite3.connect(self.path or ":memory:", _SECONDS_TO_WAIT, check_same_thread=False)
            self._connection.execute("PRAGMA journal_mode = MEMORY")
            self._connection.execute("PRAGMA synchronous = OFF")
            self._connection.execute("CREATE TABLE IF NOT EXISTS ledger (key TEXT PRIMARY KEY, value)")
        return self._connection

    def _close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = self.path = None  # a thread that outlives the run must not make the file again


_ADD = "UPDATE ledger SET value = value + ? WHERE key = ?"
