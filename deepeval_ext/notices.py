"""What the layer has to tell the user. Most of it waits for the end of a run, where pytest does not capture it."""

import sys
import time
from contextlib import suppress
from typing import TextIO

from deepeval_ext.text import printable

terminals: list[TextIO] = []
"""Under pytest, the standard error that it does not capture."""

_untold: dict[str, str | None] = {}
_quiet_until: dict[object, float] = {}


def tell_once(text: str, topic: str = "") -> None:
    """Of the texts on one `topic`, a process tells only the first."""
    _untold.setdefault(topic or text, text)


def take_untold() -> list[str]:
    texts = {topic: text for topic, text in list(_untold.items()) if text}
    _untold.update(dict.fromkeys(texts))
    return list(texts.values())


def tell_now(text: str, topic: object, seconds: float) -> None:
    """Tell it at once, and nothing more on this `topic` for so many seconds."""
    if (now := time.monotonic()) >= _quiet_until.get(topic, 0):
        _quiet_until[topic] = now + seconds
        with suppress(OSError, ValueError):  # it has been closed
            print(printable(f"deepeval-ext: {text}"), file=terminals[-1] if terminals else sys.stderr, flush=True)
