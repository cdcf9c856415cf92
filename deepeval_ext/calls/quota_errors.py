"""Reading a provider's error: how long it wants us to wait, or that waiting is no use."""

import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from deepeval_ext.calls.bodies import Reply

_TOO_MANY_REQUESTS, _PAYMENT_REQUIRED, _BAD_REQUEST = 429, 402, 400
# Gemini's RetryInfo, and the sentence that it, OpenAI and Azure add: "58s", "1m9.696s", "20ms" or "3 seconds".
_SECONDS = {"milli": 0.001, "ms": 0.001, "s": 1, "m": 60, "h": 3600}
_UNIT = "|".join(_SECONDS)
_DELAY = re.compile(rf"(?:retryDelay\W+|(?:retry|try again) (?:in|after) )((?:[\d.]+ ?(?:{_UNIT}))+)", re.IGNORECASE)
_AMOUNT = re.compile(rf"(\d+(?:\.\d+)?) ?({_UNIT})")
# Gemini asks for a wait of seconds even when the quota that it names is the day's.
_USED_UP = re.compile(
    r"quota_?id\W+\w*PerDay|insufficient_quota|spending cap|prepayment credits|spend_limit_reached"
    r"|credit balance is too low",
    re.IGNORECASE,
)
_NEVER_FITS = "Request too large"


class QuotaError(NamedTuple):
    seconds: float | None
    """None if the provider did not say."""
    is_final: bool
    """The quota is for the day, or the account has no credit."""


def quota_error_in(reply: Reply) -> QuotaError | None:
    """None for an error that is not about a quota."""
    text = reply.body.decode(errors="replace")
    if reply.status == _PAYMENT_REQUIRED or (
        reply.status in (_TOO_MANY_REQUESTS, _BAD_REQUEST) and _USED_UP.search(text)
    ):
        return QuotaError(None, is_final=True)
    if reply.status != _TOO_MANY_REQUESTS or _NEVER_FITS in text:
        return None
    seconds = _retry_after(reply.headers) or max(map(_duration, _DELAY.findall(text)), default=0) or None
    return QuotaError(seconds, is_final=not seconds and "per day" in text)


def _duration(text: str) -> float:
    return sum(float(amount) * _SECONDS[unit] for amount, unit in _AMOUNT.findall(text.lower()))


def _retry_after(headers: dict[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
