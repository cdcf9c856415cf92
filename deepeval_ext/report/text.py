"""Users' text, made fit to show: it must not steer a terminal, and half an emoji must not stop a write."""

import re

from deepeval_ext.results.models import Case

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text with control characters, other than tabs and line feeds, spelt out as escapes."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, longest: int = 100) -> str:
    line = " ".join(printable(text).split())
    return line if len(line) <= longest else f"{line[: longest - 1]}…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def case_title(case: Case) -> str:
    """Enough to know a case by: its name if it has one, and its input or else its output."""
    parts = [one_line(part, 80) for part in (case.given_name, case.question or case.answer) if part]
    return ": ".join(parts) or case.name or "(no name)"
