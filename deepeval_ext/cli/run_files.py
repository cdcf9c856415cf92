"""The commands that handle run files as a whole: `export`, `runs` and `merge`."""

from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from deepeval_ext.analysis.labels.label_file import holds_labels
from deepeval_ext.cli import inputs, options
from deepeval_ext.cli.options import Language
from deepeval_ext.cli.outputs import say, show
from deepeval_ext.errors import UsageError
from deepeval_ext.report import files
from deepeval_ext.report.wording import runs as runs_wording
from deepeval_ext.report.words import Words
from deepeval_ext.results import merge as merging
from deepeval_ext.results.finishing import unfinished_cases
from deepeval_ext.results.run import SavedRun
from deepeval_ext.results.writer import write_run
from deepeval_ext.storage import finder
from deepeval_ext.storage.folders import DataFolder
from deepeval_ext.text import counted

_REPLACEMENTS: dict[merging.Replacement, str] = {
    "retried": "that a later run measured again moved to supersededTestCases",
    "crashed": "whose test crashed in a later run moved to supersededTestCases",
    "judged_again": "judged again replaced the earlier results",
    "copied": "given more than once counted once",
}


def export(
    output: Annotated[Path, Option("--output", "-o", help="A .csv, .jsonl or .md file.")],
    run: options.Run = None,
    lang: Annotated[Language, Option(help="The language of Markdown.")] = Language.en,
) -> None:
    """Write a run as a table, with one row per metric result."""
    if output.suffix.lower() == ".csv" and holds_labels(output):
        raise UsageError(f"{output} holds labels, which would be overwritten: name another file")
    path, found = finder.find_run(run)
    files.prepare(output, [path], (".csv", ".jsonl", ".md"))
    files.write_export(found, output, lang.value)
    results = [len(case.results()) for case in found.cases]
    say(f"{counted(sum(results), 'result')} of {path}: {output}")
    if unmeasured := results.count(0):
        say(f"{counted(unmeasured, 'case')} had no metric result, and so no row.")
    say(*runs_wording.gaps([found], Words()))


def runs(
    folder: Annotated[Path | None, Argument(metavar="[FOLDER]", help="Default: wherever runs were saved.")] = None,
) -> None:
    """List the saved runs, oldest first."""
    if folder and not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")
    found = inputs.readable(finder.run_files(folder))
    if first := next(found, None):
        show(runs_wording.document(chain([first], found), Words()), Words(), fold=False)
    else:
        say(f"No runs in {folder}." if folder else "No runs have been saved from this folder.")


def merge(
    shards: Annotated[list[Path], Argument(metavar="RUN...", help="Run files, identifiers, or folders of shards.")],
    output: Annotated[Path, Option("--output", "-o", help="The run file to write.")],
) -> None:
    """Join CI shards, or a run and its cases that were judged again, into one run that counts nothing twice."""
    given: dict[Path, SavedRun] = {}
    for path in shards:
        found = dict(finder.load_runs(finder.run_files(path)) if path.is_dir() else [finder.find_run(path)])
        if not found:
            raise UsageError(f"{path} holds no run files")
        given |= found
    run, replaced = merging.merge(given)
    files.prepare(output, given)
    write_run(run, output)
    with suppress(OSError):  # the file is saved; this only makes it the latest run
        DataFolder(Path.cwd()).remember(output.absolute())
    say(f"{counted(len(run.cases), 'case')} from {counted(len(given), 'file')}: {output}")
    for cause, number in (+replaced).items():
        say(f"{counted(number, 'case')} {_REPLACEMENTS[cause]}.")
    if unfinished := unfinished_cases(run):
        say(f"{counted(len(unfinished), 'case')} can still be finished, from to_test_cases(unfinished=True).")
    say(*runs_wording.gaps([run], Words()))
