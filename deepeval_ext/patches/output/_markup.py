"""Users' text, made safe to hand to a terminal or to rich. Text that is safe already is returned as it is."""

import re

from rich.emoji import Emoji
from rich.markup import escape

from deepeval_ext.text import printable

_EMOJI_CODE = re.compile(r":(?=([^\s:]+:))")


def as_markup(text: str) -> str:
    text = printable(text)
    if text.count(":") > 1:
        text = _EMOJI_CODE.sub(_defuse, text)
    return escape(text) if "[" in text or text.endswith("\\") else text


def _defuse(match: re.Match[str]) -> str:
    # rich turns `:100:` into a picture and has no escape for that; a word joiner, which has no width, stops it.
    code = f":{match[1]}"
    return ":" if Emoji.replace(code) == code else ":\u2060"
