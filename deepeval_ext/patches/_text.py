"""Users' text, made safe to hand to a terminal or to rich. Text that is safe already is returned as it is."""

import re

from rich.emoji import Emoji
from rich.markup import escape

_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
_EMOJI_CODE = re.compile(r":(?=([^\s:]+:))")


def printable(text: str) -> str:
    """Half an emoji cannot be encoded, and a control code would be obeyed: both are shown as escapes."""
    return text if text.isprintable() else _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def as_markup(text: str) -> str:
    text = printable(text)
    if text.count(":") > 1:
        text = _EMOJI_CODE.sub(_defuse, text)
    return escape(text) if "[" in text or text.endswith("\\") else text


def _defuse(match: re.Match[str]) -> str:
    # rich turns `:100:` into a picture and has no escape for that; a word joiner, which has no width, stops it.
    code = f":{match[1]}"
    return ":" if Emoji.replace(code) == code else ":\u2060"
