r"""Undoing the escapes in pytest's IDs, which turn `test_faq[返品]` into `test_faq[\u8fd4\u54c1]`."""

import re

from deepeval_ext.text import printable

_TEST_ID = re.compile(r"((?:.*?::)?[\w:]+\[)([ -~]*)(\](?:@.*)?)")
_ESCAPE = re.compile(
    r"(?P<utf8>\\x[ef][0-9a-f](?:\\x[89ab][0-9a-f]){2,3}|\\xc[23]\\x[89ab][0-9a-f])"
    r"|\\(?:\\|x[89a-f][0-9a-f]|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4})"
)


def unescaped(name: str) -> str:
    """A test's name or node ID as its author wrote it. Control characters and `bytes` stay escaped."""
    if "\\" not in name or not (parts := _TEST_ID.fullmatch(name)):
        return name
    return parts[1] + _ESCAPE.sub(_character, parts[2]) + parts[3]


def _character(escape: re.Match[str]) -> str:
    character = escape[0].encode().decode("unicode_escape")
    return character if not escape["utf8"] and printable(character) == character else escape[0]
