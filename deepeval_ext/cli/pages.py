"""`deepeval-ext report`, which writes the report or the review."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option, launch

from deepeval_ext.analysis.labels.agreement import measure_agreement
from deepeval_ext.analysis.summaries.groups import name_runs
from deepeval_ext.analysis.summaries.trend import mark_changes, point_of
from deepeval_ext.cli import inputs, options
from deepeval_ext.cli.outputs import say
from deepeval_ext.errors import UsageError
from deepeval_ext.report import files, html, page_review
from deepeval_ext.report.page_overview import Report
from deepeval_ext.report.wording.gate import no_baseline
from deepeval_ext.report.words import Words, in_each_language
from deepeval_ext.storage import finder
from deepeval_ext.storage.folders import DataFolder
from deepeval_ext.text import counted


def report(
    runs: options.Runs = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Default: report.html or review.html, in .deepeval-ext.")
    ] = None,
    by: options.By = None,
    baseline: Annotated[Path | None, Option(help="An earlier run to compare with, as in `compare`.")] = None,
    noisy: options.Noisy = None,
    min_drop: options.MinDrop = 0,
    allow_missing: options.AllowMissing = False,
    max_errors: options.MaxErrors = 0,
    labels: Annotated[
        list[Path] | None,
        Option(metavar="CSV", help="Labels to set against the judge, or to carry on a review from. Repeatable."),
    ] = None,
    review: Annotated[
        int | None, Option(min=2, metavar="N", help="Show N results of each metric to label, and no verdicts.")
    ] = None,
    title: Annotated[str | None, Option(help="The heading of the page.")] = None,
    lang: Annotated[options.Language | None, Option(help="The language of the page. Default: the browser's.")] = None,
    open_it: Annotated[bool, Option("--open", help="Open the page in a browser.")] = False,
) -> None:
    """Write one or more runs as one HTML file that works offline. A folder adds its trend."""
    named, labels, language = runs or [], labels or [], lang and lang.value
    if len(named) > 1 and (review or labels or baseline):
        raise UsageError("--baseline, --review and --labels go with one run. Several are set against the first of them")
    if review and (baseline or by):
        raise UsageError("--review hides the verdicts, so it does not go with --baseline or --by")
    found, words = inputs.find_runs(named), Words(language or "en")
    (path, run), *_ = found.items()
    page = Report(name_runs(found), by, title, language)
    if review:
        population = inputs.read_population(run, labels, words)
        if not population.judged:
            raise UsageError(f"{path} has no result with a verdict, so there is nothing to review")
        data = page_review.review(page, population, review, path)
        output = _prepare(output, "review.html", [path, *labels])
        html.write_review(data, output)
        say(f"Review of {counted(len(data['items']), 'result')} of {path}: {output}")
    else:
        past = finder.run_files(named[0]) if len(named) == 1 and named[0].is_dir() else []
        if baseline and (before := inputs.find_baseline(baseline, path, run, run_was_named=named == [path])):
            page.baseline = before
            page.comparison = inputs.compare(before, run, noisy, min_drop, allow_missing, max_errors)
        elif baseline:
            page.notice = in_each_language(lambda words: no_baseline(baseline, path, words))
            print(f"deepeval-ext: {page.notice[words.language]}", file=sys.stderr)
        if len(past) > 1:
            page.trend = mark_changes([point_of(file.name, each) for file, each in inputs.readable(past)])
        if labels:
            page.agreement = measure_agreement(inputs.read_population(run, labels, words))
        against = [page.baseline.path] if page.baseline else []
        output = _prepare(output, "report.html", [*found, *past, *against, *labels])
        html.write_page(page, output)
        say(f"Report of {', '.join(map(str, found))}{f' against {against[0]}' if against else ''}: {output}")
    if open_it:
        launch(output.resolve().as_uri())


def _prepare(output: Path | None, default_name: str, being_read: list[Path]) -> Path:
    if output is None:
        home = DataFolder(Path.cwd())
        home.create()
        output = home.shorten(home.path / default_name)
    files.prepare(output, being_read)
    return output
