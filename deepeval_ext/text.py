"""Users' text, made fit to show: it must not steer a terminal, and half an emoji must not stop a write."""

import re

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|\t")
"""How a cell that a spreadsheet would run begins. Japanese Excel takes the full-width signs too."""


def printable(text: str) -> str:
    """The text with control characters, other than tabs and line feeds, spelt out as escapes."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, longest: int = 100) -> str:
    line = " ".join(printable(text).split())
    return line if len(line) <= longest else f"{line[: longest - 1]}…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
