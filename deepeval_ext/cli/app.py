"""The `deepeval-ext` command line. Each command imports what it needs, so that all of them start at once."""

import gc
import io
import sys
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(
    help="See, summarise, gate and export DeepEval runs on your own machine.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class Language(str, Enum):
    en = "en"
    ja = "ja"


_RUN = "A run file, a folder for its latest, or a run's identifier. Default: the latest run."
RunArgument = Annotated[Path | None, typer.Argument(metavar="[RUN]", help=_RUN)]
RunArguments = Annotated[list[Path] | None, typer.Argument(metavar="[RUN]...", help=_RUN)]
Answers = Annotated[
    list[Path] | None, typer.Option("--output", "-o", help="Also write a .md or .json file. Repeatable.")
]
By = Annotated[
    str | None,
    typer.Option(
        metavar="KEY", help="Group by tag, metadata.NAME, hyperparameters.NAME, pytest.NAME or run (for several runs)."
    ),
]
Lang = Annotated[Language, typer.Option(help="The language of the answer.")]
MaxErrors = Annotated[
    int, typer.Option(min=0, metavar="N", help="Accept so many errored cases and tests that failed outside a metric.")
]
Noisy = Annotated[
    list[str] | None,
    typer.Option(
        metavar="METRIC", help="One case going from pass to fail is no regression of this metric. Repeatable."
    ),
]
MinDrop = Annotated[float, typer.Option(min=0, help="Let smaller drops in mean score or pass rate pass, e.g. 0.03.")]
AllowMissing = Annotated[bool, typer.Option("--allow-missing", help="Accept cases and metrics that vanished.")]


@app.command()
def report(
    runs: RunArguments = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: .deepeval-ext/report.html")] = None,
    by: By = None,
    baseline: Annotated[Path | None, typer.Option(help="An earlier run to compare with, as in `compare`.")] = None,
    noisy: Noisy = None,
    min_drop: MinDrop = 0,
    allow_missing: AllowMissing = False,
    max_errors: MaxErrors = 0,
    labels: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Labels to set against the judge, or to carry on a review from.")
    ] = None,
    review: Annotated[
        int | None, typer.Option(min=2, metavar="N", help="Show N results of each metric to label, and no verdicts.")
    ] = None,
    title: Annotated[str | None, typer.Option(help="The heading of the page.")] = None,
    lang: Annotated[Language | None, typer.Option(help="The language of the page. Default: the browser's.")] = None,
    open_it: Annotated[bool, typer.Option("--open", help="Open the report in a browser.")] = False,
) -> None:
    """Write one or more runs as one HTML file that works offline. A folder adds its trend."""
    from deepeval_ext.cli import commands

    runs, language = runs or [], lang and lang.value
    if len(runs) > 1 and (review or labels):
        raise commands.CommandError("--review and --labels go with one run")
    if review and (baseline or by):
        raise commands.CommandError("--review hides the verdicts, so it does not go with --baseline or --by")
    if review:
        page = commands.review(runs[0] if runs else None, output, review, labels, title=title, language=language)
    else:
        rules = commands.Rules(frozenset(noisy or ()), min_drop, allow_missing, max_errors)
        page = commands.report(runs, output, baseline, rules, labels, key=by, title=title, language=language)
    if open_it:
        typer.launch(page.resolve().as_uri())


@app.command()
def summary(runs: RunArguments = None, by: By = None, output: Answers = None, lang: Lang = Language.en) -> None:
    """Show each group's pass rates, and whether each variant is better or worse than the first."""
    from deepeval_ext.cli import commands

    commands.summary(runs or [], by, output or [], lang.value)


@app.command()
def compare(
    before: Annotated[
        Path, typer.Argument(metavar="BEFORE", help="A run, or a folder for its last whole run before AFTER.")
    ],
    after: Annotated[Path | None, typer.Argument(metavar="[AFTER]", help=_RUN)] = None,
    output: Answers = None,
    noisy: Noisy = None,
    min_drop: MinDrop = 0,
    allow_missing: AllowMissing = False,
    max_errors: MaxErrors = 0,
    lang: Lang = Language.en,
) -> None:
    """Gate on two runs. Exits 1 for a regression, and 2 if the question cannot be answered."""
    from deepeval_ext.cli import commands

    rules = commands.Rules(frozenset(noisy or ()), min_drop, allow_missing, max_errors)
    raise typer.Exit(commands.compare(before, after, output or [], rules, lang.value))


@app.command()
def check(
    run: RunArgument = None,
    min_pass_rate: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[METRIC=]RATE",
            help="Of the cases, as 0.9, or of a metric, as Tone=0.95 or Tone@step=0.95. Repeatable.",
        ),
    ] = None,
    max_cost: Annotated[
        float | None, typer.Option(metavar="DOLLARS", help="The most that the judges may cost.")
    ] = None,
    max_errors: MaxErrors = 0,
    lang: Lang = Language.en,
) -> None:
    """Gate on one run. Exits 1 for a missed limit, and 2 if the question cannot be answered.

    With no --min-pass-rate, every case must pass.
    """
    from deepeval_ext.cli import commands

    raise typer.Exit(commands.check(run, min_pass_rate or [], max_cost, max_errors, lang.value))


@app.command()
def agreement(
    labels: Annotated[Path, typer.Option(metavar="CSV", help="A file with the columns `id` and `human`.")],
    run: RunArgument = None,
    output: Answers = None,
    lang: Lang = Language.en,
) -> None:
    """Set each metric's verdicts against a person's labels, and correct its pass rate."""
    from deepeval_ext.cli import commands

    commands.agreement(run, labels, output or [], lang.value)


@app.command()
def export(
    output: Annotated[Path, typer.Option("--output", "-o", help="A .csv, .jsonl or .md file.")],
    run: RunArgument = None,
    lang: Annotated[Language, typer.Option(help="The language of Markdown.")] = Language.en,
) -> None:
    """Write a run as a table, with one row per metric result."""
    from deepeval_ext.cli import commands

    commands.export(run, output, lang.value)


@app.command()
def runs(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[FOLDER]", help="Default: wherever runs were saved.")
    ] = None,
) -> None:
    """List the saved runs, oldest first."""
    from deepeval_ext.cli import commands

    commands.runs(folder)


@app.command()
def merge(
    shards: Annotated[list[Path], typer.Argument(metavar="SHARD...", help="Run files, or folders of them.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The run file to write.")],
) -> None:
    """Join CI shards, or a run and its cases that were judged again, into one run that counts nothing twice."""
    from deepeval_ext.cli import commands

    commands.merge(shards, output)


@app.command()
def doctor() -> None:
    """Show the versions, the state of each patch, and where results will go."""
    from deepeval_ext.cli.doctor import diagnose

    raise typer.Exit(diagnose())


def main() -> None:
    # A run is millions of objects with no cycles among them; searching them for some would double every command's time.
    gc.disable()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console may lack some of a case's characters
    try:
        app(prog_name="deepeval-ext")
    except Exception as error:
        from deepeval_ext.cli.commands import explain

        print(explain(error), file=sys.stderr)
        sys.exit(2)  # never 1, which tells CI that there is a regression
