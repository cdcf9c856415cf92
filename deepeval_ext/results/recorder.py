"""One process's part in one run: journal each event, then write the run file once."""

import threading
import time
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from deepeval_ext.results import journal
from deepeval_ext.results.assembly import Assembly
from deepeval_ext.results.folders import Home, SaveError, check_writable
from deepeval_ext.results.provenance import provenance
from deepeval_ext.results.secrets import Secrets, environment_secrets
from deepeval_ext.results.values import case_to_json
from deepeval_ext.results.writer import encode, write_new_run


@dataclass(frozen=True)
class Destination:
    home: Home
    folder: Path | None
    """None if no run file is to be written."""
    file_name: str
    """A `strftime` pattern."""
    read_only: bool = False
    """Keep the journal in memory, and write nothing but a run file that the user asked for."""

    def check(self) -> None:
        if self.folder:
            check_writable(self.folder)
        if not self.read_only:
            check_writable(self.home.journals)


class Recorder:
    def __init__(self, destination: Destination, run_id: str | None = None, started_at: float | None = None) -> None:
        self.destination = destination
        self.run_id = run_id or str(uuid.uuid4())
        self.notices: list[str] = []
        """What to tell the user at the end of the run."""
        self.failed = False
        self.saved_as: Path | None = None
        self._started_at = started_at or time.time()
        self._journal: journal.Journal | None = None
        self._memory: list[bytes] = []
        self._opening = threading.Lock()
        self._fields: dict[str | None, dict[str, Any]] = {}

    def add(self, event: dict[str, Any]) -> None:
        self.add_lines([encode(event)])

    def add_fields(self, fields: dict[str, Any], source: str | None) -> None:
        """Journal the run-level keys of DeepEval's, if they have changed."""
        if fields != self._fields.get(source, {}):
            self.add({"fields": case_to_json(fields, Secrets(environment_secrets())), "source": source})
            self._fields[source] = fields

    def add_lines(self, lines: Iterable[bytes]) -> None:
        """Append to the journal, which is made on first use and from then on marks the run as live."""
        try:
            with self._opening:
                if not self._journal and not self._memory:
                    self._begin()
            for line in lines:
                self._append(line)
        except OSError as error:
            self.failed = True
            raise SaveError(
                f"Results cannot be written to {self.destination.home.journals}: {error.strerror}. "
                "What was measured before this is in the journal there."
            ) from error

    def lines(self) -> Iterable[bytes]:
        """The events of every process of this run."""
        return self._memory or journal.read(self._files())

    def has_events(self) -> bool:
        return bool(self._memory or self._files())

    def hand_over(self) -> list[bytes]:
        """Give up this process's events, for a controller that cannot read its journal."""
        lines = list(journal.read([self._journal.path])) if self._journal else self._memory
        if self._journal:
            self._journal.discard()
        return lines

    def finish(self, status: str) -> Assembly:
        """Write the run file, unless there are no cases, and drop the journal."""
        try:
            assembly = Assembly(self.lines())
            status = "interrupted" if self.failed else status
            if (folder := self.destination.folder) and not assembly.is_empty:
                if folder == self.destination.home.runs:  # a worker may have been given a folder by its conftest.py
                    folder = self._own_folder(assembly)
                self.saved_as = path = self._write(assembly, folder, status, time.time())
                cut_short = "" if status == "complete" else " (the run was cut short)"
                self.notices.append(f"Results saved to {self.destination.home.shorten(path)}{cut_short}")
            if self._journal:
                self._journal.discard()
            journal.discard(self._files())
            return assembly
        except OSError as error:
            raise SaveError(
                f"Results cannot be saved in {self.destination.folder}: {error.strerror}. What was measured stays in "
                f"{self.destination.home.journals}, and the next run from here saves it."
            ) from error
        finally:
            if self._journal:
                self._journal.close()

    def recover(self) -> None:
        """Save, as interrupted, the runs that died in this folder."""
        if self.destination.read_only or not self.destination.folder:
            return
        for files in journal.abandoned(self.destination.home.journals, but=self.run_id):
            try:
                assembly = Assembly(journal.read(files))
                if not assembly.is_empty:
                    path = self._write(assembly, self._own_folder(assembly), "interrupted", assembly.last_case_at)
                    self.notices.append(f"Recovered an interrupted run as {self.destination.home.shorten(path)}")
                journal.discard(files)
            except (OSError, LookupError, TypeError) as error:
                self.notices.append(f"The interrupted run in {files[0]} could not be recovered: {error!r}")

    def _own_folder(self, assembly: Assembly) -> Path:
        """The folder that the journal names or, if that is unusable, this run's."""
        fallback = self.destination.folder or self.destination.home.runs
        folder: Path = self.destination.home.project / assembly.start.get("folder", fallback)
        try:
            check_writable(folder)
        except SaveError:
            return fallback
        return folder

    def _write(self, assembly: Assembly, folder: Path, status: str, finished_at: float) -> Path:
        name = datetime.fromtimestamp(finished_at).strftime(self.destination.file_name)
        path = write_new_run(assembly.document(status, finished_at), folder / name)
        if not self.destination.read_only:
            self.destination.home.remember(path)
        return path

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

    def _files(self) -> list[Path]:
        return journal.files_of(self.destination.home.journals, self.run_id)
