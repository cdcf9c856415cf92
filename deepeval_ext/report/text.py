"""Users' text, shortened to a line."""

from deepeval_ext.results.case import SavedCase
from deepeval_ext.text import printable


def one_line(text: str, longest: int = 100) -> str:
    line = " ".join(printable(text).split())
    return line if len(line) <= longest else f"{line[: longest - 1]}…"


def case_title(case: SavedCase, name: str | None = None) -> str:
    """Enough to know a case by: its name if it has one, and its scenario, its input or else its output."""
    parts = [
        one_line(part, 80) for part in (name or case.given_name, case.scenario or case.question or case.answer) if part
    ]
    return ": ".join(parts) or case.name or "?"
