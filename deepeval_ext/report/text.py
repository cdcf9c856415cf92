"""Users' text, shortened to a line."""

from deepeval_ext.report.messages import last_message
from deepeval_ext.results.case import SavedCase
from deepeval_ext.text import printable


def one_line(text: str, longest: int = 100) -> str:
    line = " ".join(printable(text).split())
    return line if len(line) <= longest else f"{line[: longest - 1]}…"


def case_title(case: SavedCase) -> str:
    """Enough to know a case by: its name if it has one, and its input or else its output."""
    text = case.question or case.answer
    parts = [one_line(part, 80) for part in (case.given_name, last_message(text) or text) if part]
    return ": ".join(parts) or case.name or "?"
