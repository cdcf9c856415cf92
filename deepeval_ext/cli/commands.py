"""What the commands do: find the runs that were meant, and write or print the answer."""

import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from deepeval_ext.analysis.gates import regression
from deepeval_ext.analysis.gates.baseline import Baseline
from deepeval_ext.analysis.gates.limits import check_limits
from deepeval_ext.analysis.gates.regression import Comparison
from deepeval_ext.analysis.gates.regression import Rules as Rules
from deepeval_ext.analysis.labels.agreement import measure_agreement
from deepeval_ext.analysis.labels.label_file import LabelFileError, holds_labels, read_labels
from deepeval_ext.analysis.labels.sampling import draw, population_of
from deepeval_ext.analysis.summaries.groups import name_runs
from deepeval_ext.analysis.summaries.trend import mark_changes, point_of
from deepeval_ext.analysis.summaries.variants import UnknownKeyError, group_runs
from deepeval_ext.cli.inputs import CommandError as CommandError
from deepeval_ext.cli.inputs import find_baseline, find_metrics, find_runs, read_limits, readable
from deepeval_ext.report import files, html, json_data, page_review
from deepeval_ext.report.document import Document
from deepeval_ext.report.page_overview import Report
from deepeval_ext.report.text import one_line
from deepeval_ext.report.wording import agreement as agreement_wording
from deepeval_ext.report.wording import gate as gate_wording
from deepeval_ext.report.wording import limits as limits_wording
from deepeval_ext.report.wording import runs as runs_wording
from deepeval_ext.report.wording import summary as summary_wording
from deepeval_ext.report.words import Words
from deepeval_ext.results import merge as merging
from deepeval_ext.results.finishing import unfinished_cases
from deepeval_ext.results.identity import group_repeats, metric_keys
from deepeval_ext.results.reader import RunFileError, load_run
from deepeval_ext.results.run import SavedRun
from deepeval_ext.results.writer import write_run
from deepeval_ext.storage import finder
from deepeval_ext.storage.folders import Home
from deepeval_ext.text import counted, printable

_EXIT_CODES = {"passed": 0, "regressed": 1, "missed": 1, "inconclusive": 2}
_REPLACEMENTS: dict[merging.Replacement, str] = {
    "retried": "that a later run measured again moved to supersededTestCases",
    "crashed": "whose test crashed in a later run moved to supersededTestCases",
    "judged_again": "judged again replaced the earlier results",
    "copied": "given more than once counted once",
}
_EXPLAINED = (CommandError, RunFileError, LabelFileError, merging.MergeError, UnknownKeyError, files.OutputError)


def explain(error: Exception) -> str:
    if isinstance(error, _EXPLAINED):
        return f"deepeval-ext: {one_line(str(error), 2000)}"
    if isinstance(error, OSError) and error.filename:
        return f"deepeval-ext: {one_line(f'{error.filename2 or error.filename}: {error.strerror}', 2000)}"
    return printable("".join(traceback.format_exception(error)))


def report(
    named: list[Path],
    output: Path | None,
    named_baseline: Path | None,
    rules: Rules,
    labels: Path | None,
    *,
    key: str | None,
    title: str | None,
    language: str | None,
) -> Path:
    if named_baseline and len(named) > 1:
        raise CommandError("--baseline goes with one run. Several runs are set against the first of them without it")
    found = find_runs(named)
    runs = name_runs(found)
    past = finder.run_files(named[0]) if len(named) == 1 and named[0].is_dir() else []
    baseline = comparison = None
    if named_baseline:
        [(path, run)] = found.items()
        baseline = find_baseline(named_baseline, path, run, run_was_named=named == [path])
        comparison = _compare(baseline, run, rules)
    cases = {name: comparison.cases if comparison else group_repeats(run) for name, run in runs.items()}
    trend = mark_changes(point_of(file.name, run) for file, run in readable(past if len(past) > 1 else []))
    agreed = measure_agreement(next(iter(found.values())), read_labels(labels)) if labels else None
    output = _prepare_page(output, [*found, *past, baseline and baseline.path, labels])
    html.write_page(Report(runs, cases, key, title, language, comparison, baseline, trend, agreed), output)
    _say(f"Report of {', '.join(map(str, found))}{f' against {baseline.path}' if baseline else ''}: {output}")
    return output


def review(
    named: Path | None, output: Path | None, size: int, labels: Path | None, *, title: str | None, language: str | None
) -> Path:
    path, run = finder.find_run(named)
    sample = {key: draw(results, size) for key, results in population_of(run).by_metric.items()}
    if not sample:
        raise CommandError(f"{path} has no result with a verdict, so there is nothing to review")
    [name] = name_runs({path: run})
    page = page_review.review(sample, read_labels(labels) if labels else {}, name, title, language)
    output = _prepare_page(output, [path, labels])
    html.write_review(page, output)
    _say(f"Review of {counted(sum(map(len, sample.values())), 'result')} of {path}: {output}")
    return output


def agreement(named: Path | None, labels: Path, outputs: list[Path], language: str) -> None:
    path, run = finder.find_run(named)
    found = measure_agreement(run, read_labels(labels))
    document = partial(agreement_wording.document, found, path, run)
    _answer(document, partial(json_data.of_agreement, found), outputs, [path, labels], language)


def compare(named_baseline: Path, named: Path | None, outputs: list[Path], rules: Rules, language: str) -> int:
    path, run = finder.find_run(named)
    baseline = find_baseline(named_baseline, path, run, run_was_named=named == path)
    comparison = _compare(baseline, run, rules)
    _answer(
        partial(gate_wording.document, comparison, baseline, path),
        partial(json_data.of_comparison, comparison, baseline, path),
        outputs,
        [baseline.path, path],
        language,
    )
    return _EXIT_CODES[comparison.verdict]


def summary(named: list[Path], key: str | None, outputs: list[Path], language: str) -> None:
    found = find_runs(named)
    runs = name_runs(found)
    grouping = group_runs({name: group_repeats(run) for name, run in runs.items()}, key)
    document = partial(summary_wording.document, grouping, runs)
    _answer(document, partial(json_data.of_grouping, grouping, runs), outputs, found, language)


def check(named: Path | None, rates: list[str], cost: float | None, errors: int, language: str) -> int:
    path, run = finder.find_run(named)
    checked = check_limits(run, read_limits(rates, cost, errors, metric_keys(run)))
    words = Words(language)
    _print(limits_wording.document(checked, path, words), words)
    return _EXIT_CODES[checked.verdict]


def export(named: Path | None, output: Path, language: str) -> None:
    files.require_format(output, files.EXPORTS)
    if output.suffix.lower() == ".csv" and holds_labels(output):
        raise CommandError(f"{output} holds labels, which would be overwritten: name another file")
    path, run = finder.find_run(named)
    files.prepare(output, [path])
    files.write_export(run, output, language)
    results = [len(case.results()) for case in run.cases]
    _say(f"{counted(sum(results), 'result')} of {path}: {output}")
    if unmeasured := results.count(0):
        _say(f"{counted(unmeasured, 'case')} had no metric result, and so no row.")
    _say_what_went_wrong(run)


def runs(folder: Path | None) -> None:
    if folder and not folder.is_dir():
        raise CommandError(f"{folder} is not a folder")
    found = readable(finder.run_files(folder))
    if first := next(found, None):
        _print(runs_wording.document(chain([first], found), Words()), Words(), fold=False)
    else:
        _say(f"No runs in {folder}." if folder else "No runs have been saved from this folder.")


def merge(named: list[Path], output: Path) -> None:
    shards: dict[Path, SavedRun] = {}
    for path in named:
        found = dict(finder.load_runs(finder.run_files(path))) if path.is_dir() else {path: load_run(path)}
        if not found:
            raise CommandError(f"{path} holds no run files")
        shards |= found
    merged = merging.merge(shards)
    files.prepare(output, shards)
    write_run(merged.run, output)
    with suppress(OSError):  # the file is saved; this only makes it the latest run
        Home(Path.cwd()).remember(output.absolute())
    _say(f"{counted(len(merged.run.cases), 'case')} from {counted(len(shards), 'file')}: {output}")
    for cause, number in (+merged.replaced).items():
        _say(f"{counted(number, 'case')} {_REPLACEMENTS[cause]}.")
    if unfinished := unfinished_cases(merged.run):
        _say(f"{counted(len(unfinished), 'case')} can still be finished, from to_test_cases(unfinished=True).")
    _say_what_went_wrong(merged.run)


def _prepare_page(output: Path | None, inputs: list[Path | None]) -> Path:
    if output is None:
        home = Home(Path.cwd())
        home.create()
        output = home.shorten(home.report)
    files.prepare(output, filter(None, inputs))
    return output


def _compare(baseline: Baseline, run: SavedRun, rules: Rules) -> Comparison:
    keys = metric_keys(run) | metric_keys(baseline.run) if rules.noisy else ()
    noisy = frozenset(title for typed in sorted(rules.noisy) for title in find_metrics(typed, keys, "--noisy"))
    return regression.compare(baseline.run, run, replace(rules, noisy=noisy))


def _answer(
    document: Callable[[Words], Document],
    data: Callable[[], Any],
    outputs: list[Path],
    inputs: Iterable[Path],
    language: str,
) -> None:
    for output in outputs:
        files.require_format(output, files.ANSWERS)
        files.prepare(output, inputs)
    for output in outputs:
        files.write_answer(document, data, output, language)
    words = Words(language)
    _print(document(words), words)


def _print(document: Document, words: Words, fold: bool = True) -> None:
    from deepeval_ext.report.terminal import print_document  # rich is slow to import, and `report` does without it

    print_document(document, words, fold=fold)


def _say_what_went_wrong(run: SavedRun) -> None:
    if run.info.status == "interrupted":
        _say(Words()("interrupted"))
    if run.unstarted_test_cases:
        _say(Words()("cases_unstarted", n=len(run.unstarted_test_cases)))
    if run.failed_tests:
        _say(Words()("tests_failed", n=len(run.failed_tests)))


def _say(line: str) -> None:
    print(printable(line))
