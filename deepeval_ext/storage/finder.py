"""Finding run files: those saved from this project, and those in a folder."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from deepeval_ext.results.reader import STAMPED_NAME, NotARunError, RunFileError, load_run, time_in_name, time_saved
from deepeval_ext.results.run import SavedRun
from deepeval_ext.storage import journal
from deepeval_ext.storage.folders import DataFolder, Destination
from deepeval_ext.storage.recovery import recover
from deepeval_ext.text import printable

_FINISHED_AT = re.compile(rb'"schemaVersion".*?"finishedAt":\s*"([^"]+)"', re.DOTALL)
_SNAPSHOTS = (".deepeval/.latest_run_full.json", ".deepeval/.latest_test_run.json")
_SAME_RUN_SECONDS = 60


class NoSuchRunError(RunFileError):
    """Neither a file nor a saved run has the name that was given."""


def find_run(named: Path | None) -> tuple[Path, SavedRun]:
    """The run in a file, the latest in a folder, the latest with that identifier, or the latest of all."""
    if named and not named.exists():
        if identified := next(_with_identifier(str(named)), None):
            return identified
        raise NoSuchRunError(f"{named} cannot be read: no file or saved run has that name. See `deepeval-ext runs`")
    if named and not named.is_dir():
        return named, load_run(named)
    latest = next(load_runs(reversed(run_files(named))), None)
    if not named:
        _refuse_unsaved_run(DataFolder(Path.cwd()), since=_finished_at(latest[0]).timestamp() if latest else 0)
    if latest:
        return latest
    if named:
        raise RunFileError(f"{named} holds no run files")
    raise RunFileError("no run has been saved from this folder: run your evaluation first, or name a run file")


def run_files(folder: Path | None) -> list[Path]:
    """The files of a folder or else of this project, oldest first, once the runs that were killed are among them."""
    home = DataFolder(Path.cwd())
    for line in recover(Destination(home, home.named_folder() or home.runs)):
        print(f"deepeval-ext: {printable(line)}", file=sys.stderr)
    return _files_in(folder) if folder else _saved_files(home)


def files_before(path: Path, folder: Path) -> list[Path]:
    """The files of a folder that are older than the run at `path`, latest first."""
    files = run_files(folder)
    position = next((position for position, file in enumerate(files) if file.samefile(path)), None)
    if position is not None:
        return files[:position][::-1]
    time = _stated_time(path)  # a file that states no time may be of any
    return [file for file in reversed(files) if not time or (_stated_time(file) or time) <= time]


def _with_identifier(identifier: str) -> Iterator[tuple[Path, SavedRun]]:
    spellings = {json.dumps(identifier, ensure_ascii=only).encode(errors="replace") for only in (False, True)}
    for path in reversed(run_files(None)):
        if any(map(path.read_bytes().__contains__, spellings)):  # far cheaper than loading every run
            yield from (found for found in load_runs([path]) if found[1].identifier == identifier)


def _refuse_unsaved_run(home: DataFolder, since: float) -> None:
    for files in journal.of_dead_runs(home.journals, ()):
        if max(file.stat().st_mtime for file in files) > since:
            raise RunFileError(
                f"the latest run was killed, and cannot be recovered from {home.shorten(files[0])}: "
                "make a new run, or name a run file"
            )


def _saved_files(home: DataFolder) -> list[Path]:
    """The run files of this project, wherever they were saved, oldest first."""
    folders = [folder for folder in (home.runs, home.named_folder()) if folder]
    # The results folder may be the project itself, so only what is named like a run counts as one.
    stamped = [path for folder in folders for path in _walk(folder) if STAMPED_NAME.fullmatch(path.name)]
    files = [*home.remembered(), *stamped]
    # With no results folder, stock keeps only a snapshot of its last run. One as old as a saved file is its copy.
    newest = max((path.stat().st_mtime for path in files), default=0)
    snapshots = [path for name in _SNAPSHOTS if (path := home.project / name).is_file()]
    files += [path for path in snapshots if path.stat().st_mtime > newest + _SAME_RUN_SECONDS][:1]
    return [home.shorten(path) for path in _oldest_first(files)]


def _files_in(folder: Path) -> list[Path]:
    """The files under a folder that may be runs, oldest first."""
    return _oldest_first(path for path in _walk(folder) if path.suffix == ".json" or STAMPED_NAME.fullmatch(path.name))


def load_runs(files: Iterable[Path]) -> Iterator[tuple[Path, SavedRun]]:
    """Load files one by one, passing over JSON that holds something else. A damaged file raises."""
    for path in files:
        with suppress(NotARunError):
            yield path, load_run(path)


def _walk(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir() if folder.is_dir() else ():
        if path.name.startswith(".") and path.name != ".deepeval-ext":
            continue
        if path.is_file():
            yield path
        elif not path.is_symlink():
            yield from _walk(path)


def _oldest_first(files: Iterable[Path]) -> list[Path]:
    unique = {path.resolve(): path for path in files}
    return sorted(unique.values(), key=lambda path: (_finished_at(path), path.stat().st_mtime_ns, path))


def _finished_at(path: Path) -> datetime:
    return _stated_time(path) or time_saved(path)


def _stated_time(path: Path) -> datetime | None:
    """From the top of the file, or from its name: a checkout or a download resets the file's own date."""
    with suppress(OSError, ValueError), path.open("rb") as file:
        if found := _FINISHED_AT.search(file.read(500)):
            return datetime.fromisoformat(found[1].decode().replace("Z", "+00:00")).astimezone()
    return time_in_name(path)
