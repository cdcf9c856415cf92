"""Writing a journal's run to its file, and doing that for the runs that were killed."""

from collections.abc import Collection
from datetime import datetime
from pathlib import Path

from deepeval_ext.results.run import SavedRun
from deepeval_ext.results.writer import write_new_run
from deepeval_ext.storage import journal
from deepeval_ext.storage.assembly import Assembly
from deepeval_ext.storage.folders import Destination, SaveError, check_writable


def save(run: SavedRun, folder: Path, where: Destination) -> Path:
    finished_at = (run.info.finished_at or datetime.now()).astimezone()
    path = write_new_run(run, folder / finished_at.strftime(where.file_name))
    if not where.read_only:
        where.home.remember(path)
    return path


def folder_named_in(assembly: Assembly, where: Destination) -> Path:
    """The results folder that the journal names or, if that is unusable, the one of `where`."""
    fallback = where.folder or where.home.runs
    folder: Path = where.home.project / assembly.start.get("folder", fallback)
    try:
        check_writable(folder)
    except SaveError:
        return fallback
    return folder


def recover(where: Destination, but: Collection[str] = ()) -> list[str]:
    """Save, as interrupted, the runs that died in this project, but for those with these IDs. Says what it did."""
    told = []
    for files in journal.of_dead_runs(where.home.journals, but):
        try:
            assembly = Assembly(journal.read(files))
            if assembly.start:
                run = assembly.run("interrupted", assembly.last_event_at)
                path = save(run, folder_named_in(assembly, where), where)
                told.append(f"Recovered an interrupted run as {where.home.shorten(path)}")
            journal.discard(files)
        except (OSError, LookupError, TypeError, ValueError) as error:
            told.append(f"The interrupted run in {files[0]} could not be recovered: {error!r}")
    return told
