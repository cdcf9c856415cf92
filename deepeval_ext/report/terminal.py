"""A document in a terminal. Everything goes through `Text`, so users' brackets are never markup."""

from rich import box, table
from rich.console import Console
from rich.text import Text

from deepeval_ext.report.document import Cell, Document, Items, Table
from deepeval_ext.report.words import Words

_STYLES = {"": "", "strong": "bold", "good": "green", "bad": "red", "open": "yellow", "quiet": "dim"}
_UNFOLDED = 10_000


def print_document(document: Document, words: Words, console: Console | None = None, fold: bool = True) -> None:
    """The verdict comes last, where a terminal leaves it in view."""
    console = console or Console()
    if not (fold and console.is_terminal):  # a log scrolls sideways, and a path that is folded cannot be copied
        console.width = _UNFOLDED

    def say(text: str, style: str = "") -> None:
        console.print(Text(text, style), soft_wrap=True)

    def say_items(items: Items, style: str = "") -> None:
        if items.heading:
            say(f"\n{items.heading}", f"bold {style}")
        for row in items.rows:
            say(f"  {row}")
        if items.left_out:
            say(f"  {words('more', n=items.left_out)}", "dim")

    for block in document.blocks:
        if isinstance(block, Cell):
            say(block.text, _STYLES[block.tone])
        elif isinstance(block, Table):
            console.print(_table(block))
            say_items(Items("", [], block.left_out))
        else:
            say_items(block)
    if headline := document.headline:
        say_items(Items(headline.text, document.reasons.rows, document.reasons.left_out), _STYLES[headline.tone])


def _table(block: Table) -> table.Table:
    columns = [
        table.Column(Text(heading), justify="right" if position in block.figures else "left", overflow="fold")
        for position, heading in enumerate(block.headings)
    ]
    made = table.Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for row in block.rows:
        made.add_row(*(Text(cell.text, _STYLES[cell.tone]) for cell in row))
    return made
