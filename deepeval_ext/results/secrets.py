"""The secrets that are known by their value, and masking them wherever they are quoted."""

import os
import re
from collections.abc import Iterable

from deepeval_ext.results.credentials import (
    MASK,
    Strictness,
    is_secret,
    looks_like_a_password,
    looks_random,
    without_credentials,
)
from deepeval_ext.results.random_tokens import random_parts, without_tokens

_SHORTEST = 6


class Secrets:
    """Values that were met under a secret's name. `known` are those of a wider scope, which is left as it is."""

    def __init__(self, known: "Secrets | None" = None) -> None:
        self.values: frozenset[str] = known.values if known else frozenset()
        self._random: list[str] = known._random if known else []
        self._passwords: list[str] = known._passwords if known else []
        self.random_in_params: frozenset[str] = known.random_in_params if known else frozenset()
        """These may be no secrets, so they are masked only in what the layer adds."""

    @classmethod
    def of_environment(cls) -> "Secrets":
        secrets = cls()
        named = (value for name, value in os.environ.copy().items() if is_secret(name, value, Strictness.ADDED))
        secrets.learn(value for value in named if not os.path.isabs(value))  # as `PWD` is
        return secrets

    def learn(self, values: Iterable[str]) -> None:
        if new := {value for value in values if len(value) >= _SHORTEST} - self.values:
            self.values |= new
            random = set(filter(looks_random, new))
            self._random = sorted([*self._random, *random], key=len, reverse=True)
            self._passwords = [*self._passwords, *filter(looks_like_a_password, new - random)]

    def mask_message(self, text: str) -> str:
        """For an error, or a test's ID."""
        return self.mask(text, Strictness.ADDED)

    def mask(self, text: str, strictness: Strictness) -> str:
        if len(text) < _SHORTEST:
            return text
        for value in self._random:
            text = text.replace(value, MASK)
        if strictness >= Strictness.ADDED:
            # A password such as "postgres" is also a word: cutting it out of sentences would damage them.
            if text in self.values:
                return MASK
            for value in self._passwords:
                if value in text:
                    text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(value)}(?![A-Za-z0-9])", MASK, text)
        text = without_credentials(text, strictness)
        if strictness is Strictness.PARAMS and (found := random_parts(text)):
            self.random_in_params |= found
        if strictness >= Strictness.ADDED and self.random_in_params:
            return without_tokens(text, self.random_in_params)
        return text
