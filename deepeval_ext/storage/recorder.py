"""One process's part in one run: journal each event, then write the run file once."""

import threading
import time
import uuid
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from deepeval_ext.notices import warn_once
from deepeval_ext.results.run import SavedRun
from deepeval_ext.results.writer import encode
from deepeval_ext.storage import journal, recovery
from deepeval_ext.storage.assembly import Assembly
from deepeval_ext.storage.folders import Destination, SaveError
from deepeval_ext.storage.provenance import provenance


class Recorder:
    def __init__(self, destination: Destination, run_id: str | None = None, started_at: float | None = None) -> None:
        self.destination = destination
        self.run_id = run_id or str(uuid.uuid4())
        self.cannot_save = False
        self.saved_as: Path | None = None
        self.status: str | None = None
        """How the run ended."""
        self.tally: Counter[str] = Counter()
        """The judges' calls in all of the run's processes, once it has ended."""
        self._started_at = started_at or time.time()
        self._journal: journal.Journal | None = None
        self._memory: list[bytes] = []
        self._opening = threading.Lock()

    @property
    def is_finished(self) -> bool:
        return self.status is not None

    def add(self, event: dict[str, Any]) -> None:
        self.add_lines([encode(event)])

    def add_lines(self, lines: Iterable[bytes]) -> None:
        """Append to the journal, which is made on first use and from then on marks the run as live."""
        try:
            with self._opening:
                if not self._journal and not self._memory:
                    self._begin()
            for line in lines:
                self._append(line)
        except OSError as error:
            self.cannot_save = True
            raise SaveError(
                f"Results cannot be written to {self.destination.home.journals}: {error.strerror}. "
                "What was measured before this is in the journal there."
            ) from error

    def hand_over(self) -> list[bytes]:
        """Give up this process's events, for a controller that cannot read its journal."""
        lines = list(journal.read([self._journal.path])) if self._journal else self._memory
        if self._journal:
            self._journal.discard()
        return lines

    def finish(self, status: str) -> SavedRun | None:
        """Write the run file and drop the journal. A run that ended well with nothing in it is not saved."""
        where, run = self.destination, None
        self.status = status = "interrupted" if self.cannot_save else status
        try:
            assembly = Assembly(self._memory or journal.read(self.journal_files()))
            self.tally = assembly.tally
            if not assembly.is_empty or status == "interrupted":
                run = assembly.run(status, time.time())
            if run and (folder := where.folder):
                if folder == where.home.runs:  # a worker may have been given a folder by its conftest.py
                    folder = recovery.folder_named_in(assembly, where)
                self.saved_as = recovery.save(run, folder, where)
            for notice in assembly.notices:
                warn_once(notice)
            if self._journal:
                self._journal.discard()
            journal.discard(self.journal_files())
            return run
        except OSError as error:
            raise SaveError(
                f"Results cannot be saved in {where.folder}: {error.strerror}. What was measured stays in "
                f"{where.home.journals}, and the next run from here saves it."
            ) from error
        finally:
            if self._journal:
                self._journal.close()

    def journal_files(self) -> list[Path]:
        """Those of every process of this run."""
        return journal.files_of(self.destination.home.journals, self.run_id)

    def _begin(self) -> None:
        home, folder = self.destination.home, self.destination.folder
        if not self.destination.read_only:
            home.create()
            self._journal = journal.Journal(home.journals, self.run_id, uuid.uuid4().hex[:8])
        start = {"id": self.run_id, "at": self._started_at, "about": provenance(home.project)}
        if folder and folder != home.runs:
            start["folder"] = str(home.shorten(folder))
        self._append(encode({"start": start}))

    def _append(self, line: bytes) -> None:
        if self._journal:
            self._journal.append(line)
        else:
            self._memory.append(line)
