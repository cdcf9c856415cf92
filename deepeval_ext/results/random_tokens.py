"""What looks random in a metric's params, where a credential may be passed under any name."""

import base64
import hashlib
import re
from collections.abc import Set
from contextlib import suppress

from deepeval_ext.results.credentials import MASK

_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_NO_WORD = rf"(?![A-Z]?[a-z]{{3,}}(?![A-Za-z0-9])|{_UUID})[A-Za-z0-9]+"
# A key may have base64's symbols in it, so a token runs on past those, up to the next plain word.
_TOKEN = re.compile(rf"(?<![A-Za-z0-9])(?:{_UUID}|{_NO_WORD}(?:[-_+/]+{_NO_WORD})*)")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{12,}")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_WORD = re.compile(r"(?=.{3})(?=.*[aeiouyAEIOU])(?!.*[^aeiouyAEIOU]{5})[A-Z]?[a-z]+|[0-9]{4}")
_LEAST_TO_HASH = 20


def random_parts(text: str) -> set[str]:
    """The UUIDs in `text`, and its runs of letters and digits that look random."""
    return {*filter(_is_random, _LONG_RUN.findall(text)), *re.findall(_UUID, text)}


def without_tokens(text: str, parts: Set[str]) -> str:
    """Masks each token that has one of these random parts."""

    def mask(match: re.Match[str]) -> str:
        found = parts & {match[0], *_LONG_RUN.findall(match[0])}
        return MASK + _short_hash(match[0], found) if found else match[0]

    return _TOKEN.sub(mask, text) if _LONG_RUN.search(text) else text  # a UUID ends in a long run too


def _short_hash(token: str, parts: Set[str]) -> str:
    """Nothing for a token that may be a person's password, as guesses could be checked against its hash."""
    if len("".join(parts)) < _LEAST_TO_HASH or _is_encoded_text(token):
        return ""
    return hashlib.sha256(token.encode()).hexdigest()[:6]


def _is_random(run: str) -> bool:
    """Whether letters and digits change kind too often for a name or a product code, and are not mostly words."""
    pieces = _PIECE.findall(run)
    if run.isupper() or run.islower():
        return len(pieces) >= 4 and len(run) >= (20 if run.isupper() else 16)
    return len(pieces) >= 6 and len("".join(filter(_WORD.match, pieces))) < 0.6 * len(run)


def _is_encoded_text(token: str) -> bool:
    """As the `user:password` of HTTP's basic authentication is."""
    with suppress(ValueError):
        return base64.b64decode(token + "==").decode().isprintable()
    return False
