"""Asking the judge to give its reasons in the team's language."""

import re

_TAG = re.compile(r"([a-z]{2,3})(?:[-_][a-z0-9]+)*", re.IGNORECASE)
# Small models follow a name more surely than a tag.
_NAMES = {
    "ar": "Arabic",
    "de": "German",
    "en": "English",
    "es": "Spanish",
    "fr": "French",
    "hi": "Hindi",
    "id": "Indonesian",
    "it": "Italian",
    "ja": "Japanese",
    "ko": "Korean",
    "pt": "Portuguese",
    "ru": "Russian",
    "th": "Thai",
    "vi": "Vietnamese",
    "zh": "Chinese",
}


def language_instruction(language: str) -> str:
    # Translating what is extracted from the text under test would change what is judged, and so the score.
    return (
        f"Write every reason and explanation in {_name(language)}, whatever the language of the examples above. "
        "Translate nothing else: keep JSON keys and fixed answers (such as yes, no or idk) exactly as specified, "
        "and keep whatever you quote or extract from the text in that text's own language."
    )


def _name(language: str) -> str:
    tag = _TAG.fullmatch(language)
    if not tag:
        return language
    return f'{_NAMES.get(tag[1].lower(), "the language")} (language tag "{language}")'
