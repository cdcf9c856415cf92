"""Warnings for the user. Most of them wait for the end of a run, where pytest does not capture it."""

import sys
import time
from contextlib import suppress
from typing import TextIO

from deepeval_ext.text import printable

terminals: list[TextIO] = []
"""Under pytest, the standard error that it does not capture."""

_warnings: dict[str, str | None] = {}
_quiet_until: dict[object, float] = {}


def warn_once(text: str, topic: str = "") -> None:
    """Of the texts on one `topic`, a process shows only the first."""
    _warnings.setdefault(topic or text, text)


def take_warnings() -> list[str]:
    texts = {topic: text for topic, text in list(_warnings.items()) if text}
    _warnings.update(dict.fromkeys(texts))
    return list(texts.values())


def warn_now(text: str, topic: object, seconds: float) -> None:
    """Show it at once, and nothing more on this `topic` for so many seconds."""
    if (now := time.monotonic()) >= _quiet_until.get(topic, 0):
        _quiet_until[topic] = now + seconds
        with suppress(OSError, ValueError):  # it has been closed
            print(printable(f"deepeval-ext: {text}"), file=terminals[-1] if terminals else sys.stderr, flush=True)
