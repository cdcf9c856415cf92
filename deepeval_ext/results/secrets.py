"""Telling credentials from other text, and masking them."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache

MASK = "***"

_SECRET_NAME = re.compile(
    r"(^|_)(api_?keys?|passw(or)?d|passphrase|secret|authorization|credentials?"
    r"|(access|refresh|auth|bearer|api|session|id|ad|hf)_?token|(secret|private|access|subscription)_?key"
    r"|(openai|azure|anthropic|gemini|google|cohere|mistral|groq)_?key)(_?\d+)?$"
)
_TOKEN_NAME = re.compile(r"(^|_)token$")
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]+")
_URL_USER = re.compile(r"(?<=://)([\w.~%+@-]*:)?[\w.~%+@!$&*=^:-]+@", re.ASCII)
_URL_QUERY = re.compile(r"([?&])([\w.-]+)=[\w.~%+/=:-]+", re.ASCII)
_QUERY_NAMES = {"key", "sig", "signature", "x-amz-signature", "x-goog-signature"}
_SHORTEST = 6


@lru_cache(maxsize=4096)
def is_secret_name(name: str, or_token: bool = False) -> bool:
    """`api_key` and `accessToken` are; `max_tokens` is not. In data a `token` may be a word, so it opts in."""
    words = _WORD_BREAK.sub("_", name).lower()
    return bool(_SECRET_NAME.search(words) or (or_token and _TOKEN_NAME.search(words)))


def looks_generated(text: str) -> bool:
    """Whether a value has the look of a key rather than of a word or a phrase."""
    return not any(map(str.isspace, text)) and text.isascii() and len(text) >= (16 if text.isalpha() else 8)


def environment_secrets() -> frozenset[str]:
    return frozenset(os.environ[name] for name in list(os.environ) if is_secret_name(name, or_token=True))


class Secrets:
    """The secret values known so far. One that was met under its key is then masked under any other."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self.values: set[str] = set()
        self._distinctive: list[str] = []
        self.learn(values)

    def learn(self, values: Iterable[str]) -> None:
        for value in values:
            if len(value) >= _SHORTEST and value not in self.values:
                self.values.add(value)
                # A password such as "postgres" is also a word: cutting it out of sentences would damage them.
                if looks_generated(value):
                    self._distinctive.append(value)
                    self._distinctive.sort(key=len, reverse=True)

    def mask(self, text: str) -> str:
        if text in self.values:
            return MASK
        for value in self._distinctive:
            text = text.replace(value, MASK)
        if "://" in text:
            text = _URL_QUERY.sub(_mask_query, _URL_USER.sub(rf"\1{MASK}@", text))
        return text


def _mask_query(match: re.Match[str]) -> str:
    separator, name = match.groups()
    secret = name.lower() in _QUERY_NAMES or is_secret_name(name, or_token=True)
    return f"{separator}{name}={MASK}" if secret else match[0]
