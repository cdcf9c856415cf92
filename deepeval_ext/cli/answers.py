"""The commands that answer a question about runs: `summary`, `compare`, `check` and `agreement`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from deepeval_ext.analysis.gates.limits import check_limits
from deepeval_ext.analysis.labels.agreement import measure_agreement
from deepeval_ext.analysis.summaries.groups import name_runs
from deepeval_ext.analysis.summaries.variants import group_runs
from deepeval_ext.cli import inputs, options
from deepeval_ext.cli.options import Language
from deepeval_ext.cli.outputs import show, write_answers
from deepeval_ext.report import json_data
from deepeval_ext.report.wording import agreement as agreement_wording
from deepeval_ext.report.wording import gate, limits
from deepeval_ext.report.wording import summary as summary_wording
from deepeval_ext.report.words import Words
from deepeval_ext.results.identity import group_repeats, metric_keys
from deepeval_ext.storage.finder import find_run

_EXIT_CODES = {"passed": 0, "regressed": 1, "missed": 1, "inconclusive": 2}


def summary(
    runs: options.Runs = None, by: options.By = None, output: options.Answers = None, lang: options.Lang = Language.en
) -> None:
    """Show each group's pass rates, and whether each variant is better or worse than the first."""
    found = inputs.find_runs(runs or [])
    named = name_runs(found)
    grouping = group_runs({name: group_repeats(run) for name, run in named.items()}, by)
    document = partial(summary_wording.document, grouping, named)
    write_answers(document, partial(json_data.of_grouping, grouping, named), output, list(found), lang)


def compare(
    before: Annotated[Path, Argument(metavar="BEFORE", help="A run, or a folder for its last whole run before AFTER.")],
    after: Annotated[Path | None, Argument(metavar="[AFTER]", help=options.RUN_HELP)] = None,
    output: options.Answers = None,
    noisy: options.Noisy = None,
    min_drop: options.MinDrop = 0,
    allow_missing: options.AllowMissing = False,
    max_errors: options.MaxErrors = 0,
    lang: options.Lang = Language.en,
) -> None:
    """Gate on two runs. Exits 1 for a regression, and 2 if the question cannot be answered."""
    path, run = find_run(after)
    if not (baseline := inputs.find_baseline(before, path, run, run_was_named=after == path)):
        data = {"verdict": "inconclusive", "reasons": [gate.no_baseline(before, path, Words())]}
        write_answers(partial(gate.document_without_baseline, before, path), lambda: data, output, [path], lang)
        raise Exit(2)
    found = inputs.compare(baseline, run, noisy, min_drop, allow_missing, max_errors)
    document = partial(gate.document, found, baseline, path)
    write_answers(
        document, partial(json_data.of_comparison, found, baseline, path), output, [baseline.path, path], lang
    )
    raise Exit(_EXIT_CODES[found.verdict])


def check(
    run: options.Run = None,
    min_pass_rate: Annotated[
        list[str] | None,
        Option(
            metavar="[METRIC=]RATE",
            help="Of the cases, as 0.9, or of a metric, as Tone=0.95 or Tone@step=0.95. Repeatable.",
        ),
    ] = None,
    max_cost: Annotated[float | None, Option(metavar="DOLLARS", help="The most that the judges may cost.")] = None,
    max_errors: options.MaxErrors = 0,
    lang: options.Lang = Language.en,
) -> None:
    """Gate on one run. Exits 1 for a missed limit, and 2 if the question cannot be answered.

    With no --min-pass-rate, every case must pass.
    """
    (path, found), words = find_run(run), Words(lang.value)
    checked = check_limits(found, inputs.read_limits(min_pass_rate or [], max_cost, max_errors, metric_keys(found)))
    show(limits.document(checked, path, words), words)
    raise Exit(_EXIT_CODES[checked.verdict])


def agreement(
    labels: Annotated[list[Path], Option(metavar="CSV", help="A file with the columns `id` and `human`. Repeatable.")],
    run: options.Run = None,
    output: options.Answers = None,
    lang: options.Lang = Language.en,
) -> None:
    """Set each metric's verdicts against a person's labels, and correct its pass rate."""
    path, found = find_run(run)
    measured = measure_agreement(inputs.read_population(found, labels, Words(lang.value)))
    document = partial(agreement_wording.document, measured, path, found)
    write_answers(document, partial(json_data.of_agreement, measured), output, [path, *labels], lang)
