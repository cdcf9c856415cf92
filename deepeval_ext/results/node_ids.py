"""Reading pytest's node IDs and test names: their escapes, their parameter IDs and pytest-repeat's suffix."""

import re

from deepeval_ext.text import printable

_TEST_ID = re.compile(r"((?:.*?::)?[\w:]+\[)([ -~]*)(\](?:@.*)?)")
_ESCAPE = re.compile(
    r"(?P<utf8>\\x[ef][0-9a-f](?:\\x[89ab][0-9a-f]){2,3}|\\xc[23]\\x[89ab][0-9a-f])"
    r"|\\(?:\\|x[89a-f][0-9a-f]|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4})"
)
_XDIST_GROUP = re.compile(r"((?:^|::)test\w*)@.*")
# pytest-repeat ends an ID with "2-3", for the second of three. pytest-xdist may add "@group".
REPEAT_SUFFIX = re.compile(r"[-\[](\d{1,6})-(\d{1,6})\](?:@[^\]]*)?$")


def unescaped(name: str) -> str:
    r"""As its author wrote it: `test_faq[返品]` for `test_faq[\u8fd4\u54c1]`. Control characters stay escaped."""
    if "\\" not in name or not (parts := _TEST_ID.fullmatch(name)):
        return name
    return parts[1] + _ESCAPE.sub(_character, parts[2]) + parts[3]


def _character(escape: re.Match[str]) -> str:
    character = escape[0].encode().decode("unicode_escape")
    return character if not escape["utf8"] and printable(character) == character else escape[0]


def without_repeat(name: str) -> str:
    return REPEAT_SUFFIX.sub(lambda suffix: "]" if suffix[0][0] == "-" else "", name)


def split_id(name: str) -> tuple[str, list[str]]:
    """The test, and the parts of its parameter ID: `test_faq[refund-ja]` has "refund" and "ja"."""
    test, bracket, parameters = name.partition("[")
    return _XDIST_GROUP.sub(r"\1", test) if "@" in test else test, parameters.rpartition("]")[0].split(
        "-"
    ) if bracket else []


def with_parents(node_id: str) -> list[str]:
    """A node ID and those of its folders, file, class and test, each of which selects it."""
    test = node_id.partition("[")[0]
    return [node_id, test, *(test[: separator.start()] for separator in re.finditer("::|/", test))]
