"""Where the layer keeps its files, and the list of the runs that it saved."""

import os
import uuid
from dataclasses import dataclass
from pathlib import Path

from deepeval_ext.notices import warn_once

RESULTS_FOLDER = "DEEPEVAL_RESULTS_FOLDER"


class SaveError(RuntimeError):
    """Results cannot be written."""


class DataFolder:
    """The `.deepeval-ext` folder of one working directory."""

    def __init__(self, project: Path) -> None:
        self.project = project
        self.path = project / ".deepeval-ext"
        self.runs = self.path / "runs"
        self.journals = self.path / "journals"
        self.cache = self.path / "cache.sqlite3"
        self._index = self.path / "saved.txt"

    def create(self) -> None:
        self.path.mkdir(exist_ok=True)
        ignore = self.path / ".gitignore"
        if not ignore.exists():
            ignore.write_text("*\n", encoding="utf-8")

    def named_folder(self, folder: str | os.PathLike[str] | None = None) -> Path | None:
        """The results folder that the user named, here or in the environment."""
        folder = folder or os.environ.get(RESULTS_FOLDER)
        return self.project / folder if folder else None

    def shorten(self, path: Path) -> Path:
        return path.relative_to(self.project) if path.is_relative_to(self.project) else path

    def remember(self, run_file: Path) -> None:
        """List a run file, so that the commands find it wherever it was saved."""
        self.create()
        with self._index.open("ab") as index:
            index.write(os.fsencode(self.shorten(run_file)) + b"\n")

    def remembered(self) -> list[Path]:
        """The run files saved from here that still exist, oldest first."""
        lines = self._index.read_bytes().splitlines() if self._index.exists() else []
        return [path for line in dict.fromkeys(lines) if (path := self.project / os.fsdecode(line)).is_file()]


@dataclass(frozen=True)
class Destination:
    """Where one run is saved."""

    home: DataFolder
    folder: Path | None
    """None if no run file is to be written."""
    file_name: str = "test_run_%Y%m%d_%H%M%S.json"
    """A `strftime` pattern."""
    read_only: bool = False
    """Keep the journal in memory, and write nothing but a run file that the user asked for."""

    def usable(self) -> "Destination":
        """Refuse a results folder that the user named if it cannot be written, and do without the layer's own."""
        named = None if self.folder == self.home.runs else self.folder
        if named:
            check_writable(named)
        try:
            if not self.read_only:
                check_writable(self.home.journals)
        except SaveError:
            more = "" if named else f", and no run file until {RESULTS_FOLDER} names a folder for it"
            warn_once(f"{self.home.path} cannot be written, so there is no journal and no cache{more}")
            return Destination(self.home, named, self.file_name, read_only=True)
        return self


def check_writable(folder: Path) -> None:
    """Raise now if no file could be saved in `folder`. Creates nothing that stays."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    probe = nearest / f".{uuid.uuid4().hex}.tmp"
    try:
        # Not `TemporaryFile`, which on Windows answers a refusal by trying billions of other names.
        with open(probe, "xb"):
            pass
        probe.unlink()
    except OSError as error:
        cause = error.strerror if nearest.is_dir() else f"{nearest} is not a folder"
        raise SaveError(
            f"Results cannot be saved in {folder}: {cause}. Fix that, or name another folder in {RESULTS_FOLDER} "
            "(DEEPEVAL_FILE_SYSTEM=READ_ONLY runs without saving)."
        ) from None
