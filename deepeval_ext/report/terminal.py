"""The commands' output in a terminal. Everything goes through `Text`, so users' brackets are never markup."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from deepeval_ext.analysis.gate import Comparison
from deepeval_ext.report import wording
from deepeval_ext.report.text import one_line
from deepeval_ext.results.run import Run
from deepeval_ext.text import printable

_LONGEST_LIST = 20
_STYLES = {"passed": "green", "ok": "green", "regressed": "red", "inconclusive": "yellow", "not gated": "dim"}


def print_comparison(comparison: Comparison, before: Path, after: Path) -> None:
    console = Console()

    def say(line: str = "", style: str = "") -> None:
        console.print(Text(printable(line), style), soft_wrap=True)

    say(f"Before: {before}\nAfter:  {after}\n")
    if comparison.metrics:
        console.print(_metrics_table(comparison))
        say(wording.legend(comparison), "dim")
    for note in wording.notes(comparison, _quote):
        say(note)
    for cases in wording.case_lists(comparison, _quote, _LONGEST_LIST):
        say(f"\n{cases.heading}", "bold")
        for line in cases.lines:
            say(f"  {line}")
        if cases.left_out:
            say(f"  and {cases.left_out:,} more (-o FILE.json lists them all)", "dim")
    say(f"\n{wording.HEADLINES[comparison.verdict]}", f"bold {_STYLES[comparison.verdict]}")
    for reason in wording.reasons(comparison, _quote):
        say(f"  {reason}")


def _quote(text: str) -> str:
    return one_line(text, 200)


def _metrics_table(comparison: Comparison) -> Table:
    table = _table("Metric", "Cases", "Mean score", "Pass rate", "Verdict", figures={"Cases"})
    for metric in comparison.metrics:
        figures = wording.score_figure(metric.score), wording.pass_rate_figure(metric.pass_rate)
        verdict = wording.metric_verdict(metric)
        table.add_row(
            Text(one_line(metric.name)),
            f"{metric.cases:,}",
            *(Text(f"{figure.values}\n{figure.change}") for figure in figures),
            Text(verdict, _STYLES[verdict]),
        )
    return table


def print_runs(runs: Iterable[tuple[Path, Run]]) -> None:
    figures = ("Passed", "Failed", "Errored", "Cost")
    table = _table("Finished", *figures, "Commit", "File", figures=set(figures))
    for path, run in runs:
        counts = Counter(case.status for case in run.cases)
        finished, git = run.info.finished_at, run.info.git
        when = f"{finished.astimezone():%Y-%m-%d %H:%M}" if finished else ""
        table.add_row(
            when + (" (interrupted)" if run.info.status == "interrupted" else ""),
            *(f"{count:,}" for count in (counts["passed"], counts["failed"], counts["errored"])),
            "" if run.evaluation_cost is None else f"${run.evaluation_cost:.4f}",
            Text(one_line(git.commit[:7]) + ("*" if git.dirty else "") if git else ""),
            Text(printable(str(path))),
        )
    Console(width=10_000).print(table)  # as wide as it needs: a path that is folded cannot be copied


def _table(*headings: str, figures: set[str]) -> Table:
    columns = [Column(name, justify="right" if name in figures else "left", overflow="fold") for name in headings]
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
