"""The `deepeval-ext` command line."""

import gc
import io
import sys
import traceback

import typer

from deepeval_ext.cli import answers, pages, run_files
from deepeval_ext.errors import UsageError
from deepeval_ext.text import one_line, printable

app = typer.Typer(
    help="See, summarise, gate and export DeepEval runs on your own machine.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(pages.report)
app.command()(answers.summary)
app.command()(answers.compare)
app.command()(answers.check)
app.command()(answers.agreement)
app.command()(run_files.export)
app.command()(run_files.runs)
app.command()(run_files.merge)


@app.command()
def doctor() -> None:
    """Show the versions, the state of each patch, and where results will go."""
    from deepeval_ext.cli.doctor import diagnose  # which imports all the patches

    raise typer.Exit(diagnose())


def main() -> None:
    # A run is millions of objects with no cycles among them; searching them for some would double every command's time.
    gc.disable()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console may lack some of a case's characters
    try:
        app(prog_name="deepeval-ext")
    except Exception as error:
        print(_explain(error), file=sys.stderr)
        sys.exit(2)  # never 1, which tells CI that there is a regression


def _explain(error: Exception) -> str:
    if isinstance(error, UsageError):
        return f"deepeval-ext: {one_line(str(error), 2000)}"
    if isinstance(error, OSError) and error.filename:
        return f"deepeval-ext: {one_line(f'{error.filename2 or error.filename}: {error.strerror}', 2000)}"
    return printable("".join(traceback.format_exception(error)))
