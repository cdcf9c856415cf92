"""What a command has to say, before it is laid out for a terminal, for Markdown or for a notebook.

Its strings are ready to show: users' text in them has been through `Words.quote`.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeVar

from deepeval_ext.report.words import Words

T = TypeVar("T")
Tone = Literal["", "strong", "good", "bad", "open", "quiet"]
MOST_ITEMS = 25
MOST_ROWS = 300


class Cell(NamedTuple):
    text: str
    tone: Tone = ""


@dataclass(frozen=True)
class Table:
    headings: list[str]
    rows: list[list[Cell]]
    figures: Collection[int] = ()
    """The columns to align on the right."""
    left_out: int = 0


@dataclass(frozen=True)
class Items:
    heading: str
    rows: list[str]
    left_out: int = 0


Block = Cell | Table | Items
Rows = TypeVar("Rows", Table, Items)


@dataclass(frozen=True)
class Document:
    headline: Cell | None
    reasons: Items = field(default_factory=lambda: Items("", []))
    blocks: Sequence[Block] = ()

    def shortened(self, most: int) -> "Document":
        """With at most so many rows in each list and table."""
        blocks = [_cut_block(block, most) for block in self.blocks]
        return Document(self.headline, _cut(self.reasons, most), blocks)


def _cut_block(block: Block, most: int) -> Block:
    if isinstance(block, Table):
        return _cut(block, most)
    return _cut(block, most) if isinstance(block, Items) else block


def _cut(block: Rows, most: int) -> Rows:
    return replace(block, rows=block.rows[:most], left_out=block.left_out + max(0, len(block.rows) - most))


def listing(heading: str, items: Sequence[T], describe: Callable[[T], str], words: Words) -> list[Items]:
    """A list of the first few items, or no list if there are none."""
    rows = [describe(item) for item in items[:MOST_ITEMS]]
    return [Items(words("counted", heading=heading, n=len(items)), rows, len(items) - len(rows))] if items else []
