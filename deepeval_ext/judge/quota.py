"""Reading a 429: how long the provider wants us to wait, or that waiting is no use."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

TOO_MANY_REQUESTS = 429
# Gemini's RetryInfo over REST and over gRPC, and the sentence that it and OpenAI add.
_DELAY = re.compile(r"(?:retryDelay\W+|retry_delay\W+seconds: |(?:retry|try again) in )(\d+(?:\.\d+)?)(?:s\b|\s)")
# Gemini asks for a wait of seconds even when the quota that it names is the day's.
_GONE = re.compile(r"quota_?id\W+\w*PerDay|insufficient_quota", re.IGNORECASE)
_NEVER_FITS = "Request too large"


class Refusal(NamedTuple):
    seconds: float | None
    """None if the provider did not say."""
    is_final: bool
    """The quota is for the day, or the account has no credit."""
    text: str


def refusal_in(error: BaseException) -> Refusal | None:
    """None for an error that is not about a quota."""
    cause = next((each for each in _chain(error) if status_of(each) == TOO_MANY_REQUESTS), None)
    if cause is None or _NEVER_FITS in str(cause):
        return None
    text = f"{cause} {getattr(cause, 'details', '')} {getattr(cause, 'body', '')}"
    seconds = _retry_after(_headers(cause)) or max(map(float, _DELAY.findall(text)), default=0) or None
    return Refusal(seconds, bool(_GONE.search(text)) or (not seconds and "per day" in text), str(cause))


def status_of(error: BaseException) -> Any:
    code = getattr(error, "status_code", None) or getattr(error, "code", None)
    return code or _aws_metadata(error).get("HTTPStatusCode")


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _aws_metadata(error: BaseException) -> Any:
    response = getattr(error, "response", None)
    return response.get("ResponseMetadata", {}) if isinstance(response, dict) else {}


def _headers(error: BaseException) -> Any:
    return getattr(getattr(error, "response", None), "headers", None) or _aws_metadata(error).get("HTTPHeaders", {})


def _retry_after(headers: Any) -> float | None:
    with suppress(TypeError, ValueError):
        return max(0, float(headers.get("retry-after-ms")) / 1000)
    with suppress(TypeError, ValueError):
        return max(0, float(headers.get("retry-after")))
    with suppress(TypeError, ValueError):
        return max(0, parsedate_to_datetime(headers.get("retry-after")).timestamp() - time.time())
    return None
