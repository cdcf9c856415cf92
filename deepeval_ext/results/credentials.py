"""What a credential looks like, and what its names are. docs/internals.md has the rules in prose."""

import re
from enum import IntEnum
from functools import lru_cache, partial

MASK = "***"


class Strictness(IntEnum):
    TEXT = 0
    """The case's own words: only what is plainly a credential is masked."""
    DATA = 1
    """Metadata, and the arguments of tools and spans: also a value under a secret's name."""
    ADDED = 2
    """What the layer adds, which stock would not have written at all: also what may well be a secret."""
    PARAMS = 3
    """A metric's arguments: also any token that looks random."""


_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]+")
_SURE_ENDING = re.compile(
    r"(^|_)(api_?keys?|auth_?headers?|passw(or)?d|passphrase|(access|refresh|auth|bearer|api|session|id|ad|hf)_?token"
    r"|(secret|private|access|subscription)_?key|(client|app|api|jwt|webhook|signing)_?secret"
    r"|(openai|azure|anthropic|gemini|google|cohere|mistral|groq)_?key|(db|pg|sql|user|admin|smtp|proxy)_?(pass|pwd))$"
)
_QUESTION = re.compile(r"(^|_)(has|is|contains|needs|requires|asks|forgot|reset|leaks|mentions)_")
_PLAIN_WORD = r"(secrets?|authorization|credentials?|auth|cookies?|pwd)$"
_WORD_ALONE = re.compile(rf"((x|http|proxy|basic|set|session|db|aws|google|azure)_)*{_PLAIN_WORD}")
_WORD_LAST = re.compile(rf"_{_PLAIN_WORD}")
# A `github_token` is a credential; a tokenizer's `eos_token` or a list's `next_page_token` is not.
_OTHER_TOKEN = re.compile(r"(^|_)(eos|bos|pad|unk|sep|cls|mask|stop|start|end|next|page|first|continuation)_token$")
_CHANGE_OF_KIND = re.compile(r"(?=[a-z][A-Z]|[A-Za-z][0-9]|[0-9][A-Za-z])")


@lru_cache(maxsize=4096)
def _name_is_secret(name: str, strictness: Strictness) -> bool | None:
    """None if that depends on the value."""
    words = _WORD_BREAK.sub("_", name).lower().rstrip("_0123456789")
    last = words.rpartition("_")[2]
    if strictness is Strictness.TEXT or _QUESTION.search(words) or _OTHER_TOKEN.search(words):
        return False
    if _SURE_ENDING.search(words) or _WORD_ALONE.fullmatch(words):
        return True
    if strictness is Strictness.DATA:
        return None if last in ("token", "secret") else False
    if last == "token" or _WORD_LAST.search(words):
        return True
    return None if last in ("key", "pass", "pw", "sig", "signature") else False


def is_secret(name: str, value: object, strictness: Strictness) -> bool:
    """Whether a value is a secret because of the name that it stands under."""
    if strictness >= Strictness.ADDED and name.lower().endswith("login"):  # alone, it is just the user's name
        return isinstance(value, tuple | list) and len(value) == 2
    verdict = _name_is_secret(name, strictness)
    return verdict if verdict is not None else isinstance(value, str) and _looks_like_a_key(value)


def _looks_like_a_key(text: str) -> bool:
    """A `key` may as well be a long field name or a file's, so here length alone is not enough."""
    is_mixed = len(_CHANGE_OF_KIND.findall(text)) >= 3 and "." not in text[-6:]
    return (looks_random(text) and is_mixed) or bool(
        re.fullmatch(r"[A-Za-z0-9]{20,}|(?=.*\d)[\w-]{16,}", text, re.ASCII)
    )


def looks_random(text: str) -> bool:
    """Too long and too mixed to be a word, a number, a path or an ID that a person chose."""
    if len(text) < 10 or text[0] in "/." or "://" in text or not text.isascii() or len(text.split()) > 1:
        return False
    return len(text) >= 20 or len(_CHANGE_OF_KIND.findall(text)) >= 3


def looks_like_a_password(text: str) -> bool:
    """Not a word, a number or words with hyphens, which text may well hold by chance."""
    return len(text) >= 8 and len(text.split()) == 1 and not re.fullmatch(r"(?:[^\W\d]|[-/.])+|[\d.-]+", text)


_KEY = re.compile(
    r"(?:(?<![A-Za-z0-9])|(?<=\\n))(?:(?:AKIA|ASIA)[0-9A-Z]{16}\b|eyJ[\w-]{8,500}\.[\w-]{8,}\.[\w-]+|(?:AIza|ya29\."
    r"|(?:sk|xai|pplx|glpat|nvapi|tvly|xox[abprs])-|(?:gh[pousr]|github_pat|hf|gsk|r8|lsv2|pcsk|[sr]k_live|sk_test"
    r"|confident_us|confident_eu)_)([\w-]{16,}))",
    re.ASCII,
)
_KEY_HINTS = ("sk-", "AIza", "AKIA", "ASIA", "eyJ", "ya29.", "xai-", "pplx-", "glpat-", "nvapi-", "tvly-", "xox", "_")
_KEY_CHARACTERS = bytes(ord("x") if chr(code).isalnum() or chr(code) in "_-." else ord(" ") for code in range(256))
_PEM = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:(?:[\w+/=\s,:\\]|-(?!-)){0,20000}-----END [A-Z ]{0,20}PRIVATE KEY-----"
    r"|(?:(?:\\[nr]|\s)+[\w+/=]{16,}|[\w+/=]+)*)",  # a key that was cut short
    re.ASCII,
)
_BEARER = re.compile(r"(Bearer |bearer |Authorization: Basic )([\w.~+/=-]{7,}[\w=])", re.ASCII)
_URL_USER = re.compile(r"://([\w.~%+@-]{0,256}?)(?::(?!\d+[/?#])([!#-&(-;=?-~]{1,256}))?@(?=[\w\[])", re.ASCII)
_URL_QUERY = re.compile(r"([?&])([\w.-]{1,64})=([\w.~%+/=:-]+)", re.ASCII)
_CONNECTION_PASSWORD = re.compile(
    r"\b(password|pwd|accountkey|sharedaccesskey)=('[^'\n]{0,256}'|\{[^}\n]{0,256}\}|[^\s;\"']+)", re.IGNORECASE
)
_CONNECTION_PART = re.compile(
    r"\b(host|server|source|user|uid|id|dbname|database|accountname|endpoint)=[^\s;,\"()]+(;| \w+=|[\"']|$)", re.I
)
_NAMED_IN_JSON = re.compile(r"""((\\?["'])([\w-]{3,64})\2\s?:\s?(\\?["']))((?:\\.|[^\\\n])*?)(?=\4)""")
_NAMED_IN_PROSE = re.compile(r"""(?<![\w-])(([\w-]{3,64})(=|: )["']?)([^\s"',;&)]+)""")
_OPTION = re.compile(r"""(?<![\w-])((--[\w-]{3,64})( )["']?)(?!-|[a-z]+\b)([^\s"']+)""")


def without_credentials(text: str, strictness: Strictness) -> str:
    """Each search is behind a quick look, since most texts hold nothing and some are very long."""
    if b"x" * 19 in text.encode("ascii", "replace").translate(_KEY_CHARACTERS) and any(h in text for h in _KEY_HINTS):
        text = _KEY.sub(_mask_key, text)
    if "PRIVATE KEY-----" in text:
        text = _PEM.sub(MASK, text)
    if "earer " in text or "n: Basic " in text:
        text = _BEARER.sub(_mask_bearer, text)
    if "@" in text and "://" in text:
        text = _URL_USER.sub(_mask_url_user, text)
    if "=" in text:
        if "://" in text:
            text = _URL_QUERY.sub(_mask_query, text)
        if any(word in text for word in ("assword=", "ASSWORD=", "wd=", "WD=", "Key=")):
            text = _CONNECTION_PASSWORD.sub(_mask_connection, text)
    if strictness >= Strictness.DATA and ('":' in text or "':" in text):
        text = _NAMED_IN_JSON.sub(partial(_mask_in_json, strictness), text)
    if strictness >= Strictness.ADDED and ("=" in text or ": " in text):
        text = _NAMED_IN_PROSE.sub(_mask_named, text)
    if strictness is Strictness.PARAMS and "--" in text:
        text = _OPTION.sub(_mask_named, text)
    return text


def _mask_key(match: re.Match[str]) -> str:
    """`hf_hub_download_directory` has a key's prefix, but words after it."""
    tail = match[1]
    is_key = tail is None or re.search(r"[A-Za-z0-9]{16}", tail) or len(_CHANGE_OF_KIND.findall(tail)) >= 3
    return MASK if is_key else match[0]


def _mask_bearer(match: re.Match[str]) -> str:
    return match[1] + MASK if looks_random(match[2]) or looks_like_a_password(match[2]) else match[0]


def _mask_url_user(match: re.Match[str]) -> str:
    user, password = match.groups()
    return f"://{user}:{MASK}@" if password else f"://{MASK}@" if looks_random(user) else match[0]


def _mask_query(match: re.Match[str]) -> str:
    separator, name, value = match.groups()
    is_credential = is_secret(name, value, Strictness.DATA) or (
        looks_random(value) and is_secret(name, value, Strictness.ADDED)
    )
    return f"{separator}{name}={MASK}" if is_credential else match[0]


def _mask_connection(match: re.Match[str]) -> str:
    """`password=` in a connection string, but not among the arguments of a call in a piece of code."""
    around = match.string[max(0, match.start() - 200) : match.end() + 200]
    return f"{match[1]}={MASK}" if _CONNECTION_PART.search(around) else match[0]


def _mask_in_json(strictness: Strictness, match: re.Match[str]) -> str:
    start, _, name, _, value = match.groups()
    if value and is_secret(name, value, strictness):
        return start + MASK
    return start + _NAMED_IN_JSON.sub(partial(_mask_in_json, strictness), value)  # it may be JSON in its turn


def _mask_named(match: re.Match[str]) -> str:
    start, name, separator, value = match.groups()
    is_credential = is_secret(name, value, Strictness.ADDED) and (separator != ": " or looks_like_a_password(value))
    return start + MASK if is_credential else match[0]
