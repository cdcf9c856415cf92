"""The cache's entries, in SQLite. Trouble with the cache costs a measurement, never a run."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from deepeval_ext.notices import warn_once
from deepeval_ext.storage.folders import DataFolder

_DAY = 24 * 60 * 60
KEEP_UNUSED_DAYS = 30
_SECONDS_TO_WAIT = 5

_unusable: set[Path] = set()
"""Files that were locked or could not be opened. Trying again would cost each test the wait."""


class Store:
    """The cache's SQLite file, opened on first use. Any number of threads and processes may share the file."""

    def __init__(self, home: DataFolder) -> None:
        self._home = home
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.Lock()
        self._broken = home.cache in _unusable

    def get(self, key: str) -> bytes | None:
        if self._broken or not self._home.cache.exists():
            return None
        with self._guarded():
            database = self._open()
            for value, used_at in database.execute(
                "SELECT value, used_at FROM entries WHERE key = ?", [key]
            ).fetchall():
                if used_at < time.time() - _DAY:
                    with database:
                        database.execute("UPDATE entries SET used_at = ? WHERE key = ?", [time.time(), key])
                return bytes(value)
        return None

    def put(self, entries: Mapping[str, bytes]) -> None:
        if entries and not self._broken:
            rows = [(key, value, time.time()) for key, value in entries.items()]
            with self._guarded(), self._open() as database:
                database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)

    def remove(self, key: str) -> None:
        if not self._broken:
            with self._guarded(), self._open() as database:
                database.execute("DELETE FROM entries WHERE key = ?", [key])

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    def _open(self) -> sqlite3.Connection:
        if self._connection is None:
            self._home.create()
            database = self._connection = sqlite3.connect(
                self._home.cache, timeout=_SECONDS_TO_WAIT, check_same_thread=False
            )
            # A rollback journal works on network drives too. Without fsync it survives a kill, if not a power cut.
            database.execute("PRAGMA journal_mode = TRUNCATE")
            database.execute("PRAGMA secure_delete = ON")  # an entry may be removed for holding a secret
            database.execute("PRAGMA synchronous = OFF")
            with database:
                database.execute("CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB, used_at REAL)")
                database.execute("CREATE INDEX IF NOT EXISTS entries_by_use ON entries (used_at)")
                database.execute("DELETE FROM entries WHERE used_at < ?", [time.time() - KEEP_UNUSED_DAYS * _DAY])
        return self._connection

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.Error, OSError, ValueError) as error:
            self._broken = True
            self.close()
            warn_once(f"Going on without the cache {self._home.cache}: {error}")
            if isinstance(error, sqlite3.OperationalError | OSError):
                _unusable.add(self._home.cache)
            else:  # damaged, so the next batch starts a new one
                with suppress(OSError):
                    self._home.cache.unlink()
