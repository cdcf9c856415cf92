"""The `deepeval-ext` command line. Each command imports what it needs, so that all of them start at once."""

import gc
import io
import sys
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(
    help="See, compare and export DeepEval runs on your own machine.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

RunArgument = Annotated[
    Path | None,
    typer.Argument(metavar="[RUN]", help="A run file, or a folder for its latest. Default: the latest run."),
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
    run: RunArgument = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: .deepeval-ext/report.html")] = None,
    baseline: Annotated[Path | None, typer.Option(help="An earlier run to compare with.")] = None,
    noisy: Noisy = None,
    min_drop: MinDrop = 0,
    allow_missing: AllowMissing = False,
    open_it: Annotated[bool, typer.Option("--open", help="Open the report in a browser.")] = False,
) -> None:
    """Write a run as one HTML file that works offline. A folder adds each metric's trend."""
    from deepeval_ext.cli import commands

    page = commands.report(run, output, baseline, commands.Rules(frozenset(noisy or ()), min_drop, allow_missing))
    if open_it:
        typer.launch(page.resolve().as_uri())


@app.command()
def compare(
    before: Annotated[
        Path, typer.Argument(metavar="BEFORE", help="The baseline: a run file, or a folder for its latest.")
    ],
    after: Annotated[Path | None, typer.Argument(metavar="[AFTER]", help="Default: the latest run.")] = None,
    output: Annotated[
        list[Path] | None, typer.Option("--output", "-o", help="Also write a .md or .json file. Repeatable.")
    ] = None,
    noisy: Noisy = None,
    min_drop: MinDrop = 0,
    allow_missing: AllowMissing = False,
) -> None:
    """Gate on two runs. Exits 1 for a regression, and 2 if the question cannot be answered."""
    from deepeval_ext.cli import commands

    rules = commands.Rules(frozenset(noisy or ()), min_drop, allow_missing)
    raise typer.Exit(commands.compare(before, after, output or [], rules))


@app.command()
def export(
    output: Annotated[Path, typer.Option("--output", "-o", help="A .csv, .jsonl or .md file.")],
    run: RunArgument = None,
) -> None:
    """Write a run as a table, with one row per metric result."""
    from deepeval_ext.cli import commands

    commands.export(run, output)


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
    """Join the runs of CI shards into one run, counting nothing twice."""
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
