"""The words of every output. Each language has one catalogue, in `languages/`, which the page uses too."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import TypeVar

from deepeval_ext.text import one_line

T = TypeVar("T")
LANGUAGES = ("en", "ja")


@cache
def catalogue(language: str) -> dict[str, str | list[str]]:
    """Templates by key. A pair of them is the singular and the plural, and `n` chooses."""
    file = resources.files(__package__).joinpath("languages").joinpath(f"{language}.json")
    templates: dict[str, str | list[str]] = json.loads(file.read_bytes())
    return templates


@dataclass(frozen=True)
class Words:
    language: str = "en"
    escape: Callable[[str], str] = str
    """Makes a line of users' text safe to stand in a sentence."""

    def __post_init__(self) -> None:
        if self.language not in LANGUAGES:
            raise ValueError(f"the language must be {' or '.join(LANGUAGES)}, not {self.language!r}")

    def __call__(self, key: str, **values: str | int) -> str:
        template = catalogue(self.language)[key]
        if isinstance(template, list):
            template = template[values["n"] != 1]
        return template.format_map({k: f"{v:,}" if isinstance(v, int) else v for k, v in values.items()})

    def quote(self, text: str, longest: int = 200) -> str:
        return self.escape(one_line(text, longest))

    def join(self, items: Iterable[str]) -> str:
        return self("comma").join(items)


def in_each_language(say: Callable[[Words], T]) -> dict[str, T]:
    """For the page, which chooses its language only when it is opened."""
    return {language: say(Words(language)) for language in LANGUAGES}
