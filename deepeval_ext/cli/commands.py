"""What the commands do: find the runs that were meant, and write or print the answer."""

import sys
import traceback
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from deepeval_ext.analysis import gate
from deepeval_ext.analysis.cases import group_repeats
from deepeval_ext.analysis.gate import Rules as Rules
from deepeval_ext.report import files, html, page_data
from deepeval_ext.report.text import one_line
from deepeval_ext.results import merge as merging
from deepeval_ext.results.reader import NotARunError, RunFileError, load_run
from deepeval_ext.results.run import Run
from deepeval_ext.results.writer import write_run
from deepeval_ext.storage import finder
from deepeval_ext.storage.folders import Home
from deepeval_ext.text import counted, printable

_EXIT_CODES = {"passed": 0, "regressed": 1, "inconclusive": 2}


class CommandError(Exception):
    """The command cannot be done as it was given."""


def explain(error: Exception) -> str:
    if isinstance(error, CommandError | RunFileError | merging.MergeError):
        return f"deepeval-ext: {one_line(str(error), 2000)}"
    if isinstance(error, OSError) and error.filename:
        return f"deepeval-ext: {one_line(f'{error.filename2 or error.filename}: {error.strerror}', 2000)}"
    return printable("".join(traceback.format_exception(error)))


def report(named: Path | None, output: Path | None, baseline: Path | None, rules: Rules) -> Path:
    path, run = _find(named)
    history = finder.files_in(named) if named and named.is_dir() else []
    inputs, extras, comparison = [path, *history], {}, None
    if baseline:
        baseline, earlier = _find(baseline, besides=path)
        comparison = _compare(earlier, run, rules)
        extras["gate"] = page_data.gate(comparison, earlier, baseline)
        inputs.append(baseline)
    cases = comparison.cases if comparison else group_repeats(run)
    trend = [page_data.trend_point(past, file) for file, past in _readable(history)]
    if output is None:
        home = Home(Path.cwd())
        home.create()
        output = home.shorten(home.report)
    _prepare(output, inputs)
    overview = page_data.overview(run, path, cases) | extras | {"trend": trend}
    html.write_page(overview, page_data.rows(cases, comparison), output)
    _say(f"Report of {path}: {output}")
    return output


def compare(baseline: Path, named: Path | None, outputs: list[Path], rules: Rules) -> int:
    from deepeval_ext.report.terminal import print_comparison

    for output in outputs:
        _format_of(output, (".md", ".json"))
    path, run = _find(named)
    baseline, earlier = _find(baseline, besides=path)
    if named != path and baseline.samefile(path):
        raise CommandError(f"{baseline} is itself the latest run: make a new run, or name the one to compare it with")
    for output in outputs:
        _prepare(output, [baseline, path])
    comparison = _compare(earlier, run, rules)
    for output in outputs:
        files.write_comparison(comparison, baseline, path, output)
    print_comparison(comparison, baseline, path)
    return _EXIT_CODES[comparison.verdict]


def export(named: Path | None, output: Path) -> None:
    write = files.EXPORTS[_format_of(output, files.EXPORTS)]
    path, run = _find(named)
    _prepare(output, [path])
    write(run, output)
    results = [len(case.results()) for case in run.cases]
    _say(f"{counted(sum(results), 'result')} of {path}: {output}")
    if unmeasured := results.count(0):
        _say(f"{counted(unmeasured, 'case')} had no metric result, and so no row.")


def runs(folder: Path | None) -> None:
    from deepeval_ext.report.terminal import print_runs

    if folder and not folder.is_dir():
        raise CommandError(f"{folder} is not a folder")
    if saved := finder.files_in(folder) if folder else finder.saved_files(Home(Path.cwd())):
        print_runs(_readable(saved))
    else:
        _say(f"No runs in {folder}." if folder else "No runs have been saved from this folder.")


def merge(named: list[Path], output: Path) -> None:
    shards: dict[Path, Run] = {}
    for path in named:
        found = dict(finder.load_runs(finder.files_in(path))) if path.is_dir() else {path: load_run(path)}
        if not found:
            raise CommandError(f"{path} holds no run files")
        shards |= found
    merged = merging.merge(shards)
    _prepare(output, shards)
    write_run(merged.run, output)
    with suppress(OSError):  # the file is saved; this only makes it the latest run
        Home(Path.cwd()).remember(output.absolute())
    _say(f"{counted(len(merged.run.cases), 'case')} from {counted(len(shards), 'file')}: {output}")
    if merged.replaced:
        _say(f"{counted(merged.replaced, 'case')} that a later run measured again moved to supersededTestCases.")
    if merged.withdrawn:
        _say(f"{counted(merged.withdrawn, 'case')} whose test crashed in a later run moved to supersededTestCases.")
    if merged.copies:
        _say(f"{counted(merged.copies, 'case')} given more than once counted once.")
    if merged.run.info.status == "interrupted":
        _say("A shard was interrupted, so the merged run is too.")


def _find(named: Path | None, besides: Path | None = None) -> tuple[Path, Run]:
    """The run in a file, the latest in a folder (other than `besides`), or the latest of all."""
    if named and not named.is_dir():
        return named, load_run(named)
    candidates = finder.files_in(named) if named else finder.saved_files(Home(Path.cwd()))
    others = [path for path in reversed(candidates) if not (besides and path.samefile(besides))]
    if latest := next(finder.load_runs(others), None):
        return latest
    if named:
        raise CommandError(f"{named} holds no {'other ' if len(others) < len(candidates) else ''}run files")
    raise CommandError("no run has been saved from this folder: run your evaluation first, or name a run file")


def _readable(paths: Iterable[Path]) -> Iterator[tuple[Path, Run]]:
    """For a list or a trend, which one damaged file should not hold up."""
    for path in paths:
        try:
            yield path, load_run(path)
        except NotARunError:
            continue
        except RunFileError as error:
            print(f"{explain(error)} (left out)", file=sys.stderr)


def _compare(before: Run, after: Run, rules: Rules) -> gate.Comparison:
    comparison = gate.compare(before, after, rules)
    if rules.noisy:
        names = {check.name for case in comparison.cases for check in case.checks}
        if unknown := sorted(rules.noisy - names - {metric.name for metric in comparison.metrics}):
            raise CommandError(f"--noisy {unknown[0]}: the run has no such metric, only {', '.join(sorted(names))}")
    return comparison


def _format_of(output: Path, extensions: Collection[str]) -> str:
    if output.suffix.lower() not in extensions:
        raise CommandError(f"{output}: the name must end in {' or '.join(extensions)}, which sets the format")
    return output.suffix.lower()


def _prepare(output: Path, inputs: Iterable[Path]) -> None:
    output.parent.mkdir(parents=True, exist_ok=True)
    if output.exists() and any(output.samefile(path) for path in inputs):
        raise CommandError(f"{output} is one of the runs being read, and would be overwritten: name another file")


def _say(line: str) -> None:
    print(printable(line))
