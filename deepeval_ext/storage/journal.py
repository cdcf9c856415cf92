"""The journal: one JSON line per event, appended as it happens, so that a killed run loses nothing.

Each process of a run writes `<run id>.<writer>.jsonl` and holds the lock on the `.lock` file beside it. A journal
whose locks are all free belongs to a run that died.
"""

import json
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import portalocker

from deepeval_ext.notices import warn_once


class Journal:
    def __init__(self, folder: Path, run_id: str, writer: str) -> None:
        folder.mkdir(exist_ok=True)
        self.path = folder / f"{run_id}.{writer}.jsonl"
        self._turn = threading.Lock()
        with ExitStack() as held:
            try:
                held.enter_context(_lock(self.path))
            except (portalocker.LockException, OSError):
                warn_once(f"{folder} has no file locks, so a run that is killed will not be saved from its journal")
            self._file = held.enter_context(self.path.open("ab", buffering=0))
            self._held = held.pop_all()

    def append(self, line: bytes) -> None:
        # The break comes first, so that a line torn by a full disk cannot swallow the next one.
        rest = b"\n" + line
        with self._turn:
            while rest:
                rest = rest[self._file.write(rest) :]

    def close(self) -> None:
        self._held.close()

    def discard(self) -> None:
        self._file.close()
        self.path.unlink(missing_ok=True)  # while the lock is held, or a rescuer could save the run again
        self.close()
        discard([self.path])


def events(lines: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    """Each whole event. A torn line is not valid JSON, since an object ends with its last byte."""
    for line in lines:
        try:
            event = json.loads(line)
        except ValueError:
            continue
        if isinstance(event, dict):
            yield event


def files_of(folder: Path, run_id: str = "*") -> list[Path]:
    return sorted(folder.glob(f"{run_id}.*.jsonl"))


def ledger_of(folder: Path, run_id: str) -> Path:
    return folder / f"{run_id}.ledger"


def read(files: Iterable[Path]) -> Iterator[bytes]:
    for path in files:
        with path.open("rb") as file:
            yield from file


def discard(files: Iterable[Path]) -> None:
    for path in files:
        path.unlink(missing_ok=True)
        with suppress(OSError):  # Windows keeps a lock file that is still open; without its journal it is inert
            path.with_suffix(".lock").unlink()
        with suppress(OSError):
            ledger_of(path.parent, path.name.partition(".")[0]).unlink()


def of_dead_runs(folder: Path, but: Collection[str]) -> Iterator[list[Path]]:
    """The journal files of each run that died, locked against other rescuers until the next is asked for."""
    for run_id in sorted({path.name.partition(".")[0] for path in files_of(folder)} - set(but)):
        files = files_of(folder, run_id)
        with ExitStack() as held:
            try:
                for path in files:
                    held.enter_context(_lock(path))
            except (portalocker.LockException, OSError):
                continue
            if files and files == files_of(folder, run_id):
                yield files
            else:
                discard(path for path in files if not path.exists())


def _lock(journal: Path) -> portalocker.Lock:
    return portalocker.Lock(str(journal.with_suffix(".lock")), "a", timeout=0, fail_when_locked=True)
