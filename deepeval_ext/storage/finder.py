"""Finding run files: those saved from this project, and those in a folder."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from deepeval_ext.results.reader import STAMPED_NAME, NotARunError, load_run, time_saved
from deepeval_ext.results.run import Run
from deepeval_ext.storage.folders import Home

_FINISHED_AT = re.compile(rb'"schemaVersion".*?"finishedAt":\s*"([^"]+)"', re.DOTALL)
_SNAPSHOTS = (".deepeval/.latest_run_full.json", ".deepeval/.latest_test_run.json")
_SAME_RUN_SECONDS = 60


def saved_files(home: Home) -> list[Path]:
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


def files_in(folder: Path) -> list[Path]:
    """The files under a folder that may be runs, oldest first."""
    return _oldest_first(path for path in _walk(folder) if path.suffix == ".json" or STAMPED_NAME.fullmatch(path.name))


def load_runs(files: Iterable[Path]) -> Iterator[tuple[Path, Run]]:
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
    """From the top of the file if it is there: a checkout or a download resets the file's own date."""
    with suppress(OSError, ValueError), path.open("rb") as file:
        if found := _FINISHED_AT.search(file.read(500)):
            return datetime.fromisoformat(found[1].decode().replace("Z", "+00:00")).astimezone()
    return time_saved(path)
