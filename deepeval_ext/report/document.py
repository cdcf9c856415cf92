"""What a command has to say, before it is laid out for a terminal or for Markdown.

Its strings are ready to show: users' text in them has been through `Words.quote`.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeVar

from deepeval_ext.report.words import Words

T = TypeVar("T")
Tone = Literal["", "strong", "good", "bad", "open", "quiet"]
MOST_ITEMS = 25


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


@dataclass(frozen=True)
class Document:
    headline: Cell | None
    reasons: Items = field(default_factory=lambda: Items("", []))
    blocks: Sequence[Block] = ()


def shortened(block: Block, most: int) -> Block:
    """With at most so many rows."""
    if isinstance(block, Cell) or len(block.rows) <= most:
        return block
    return replace(block, rows=block.rows[:most], left_out=block.left_out + len(block.rows) - most)  # type: ignore[arg-type]


def listing(heading: str, items: Sequence[T], describe: Callable[[T], str], words: Words) -> list[Items]:
    """A list of the first few items, or no list if there are none."""
    rows = [describe(item) for item in items[:MOST_ITEMS]]
    return [Items(words("counted", heading=heading, n=len(items)), rows, len(items) - len(rows))] if items else []
