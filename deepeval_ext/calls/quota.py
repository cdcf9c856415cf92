"""One request's way through its provider's quota: waiting for a permit, and going again after a 429."""

import random
import time

from deepeval_ext.calls.apis import ModelRequest
from deepeval_ext.calls.bodies import Reply
from deepeval_ext.calls.quota_errors import quota_error_in
from deepeval_ext.calls.rate_limiter import LONGEST_WAIT, RequestPermit, rate_limiter_of
from deepeval_ext.calls.waiting import Waiter
from deepeval_ext.errors import JudgeError
from deepeval_ext.notices import warn_now, warn_once
from deepeval_ext.patching import is_applied

_MOST_REFUSALS = 30
"""Of one request, while others are served: it may be larger than the quota."""
_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.5, 16
_SECONDS_WORTH_A_WARNING = 5
_LONGEST_QUOTE = 500
_dice = random.Random()  # not the shared one, which a test may have seeded


def backoff(refusals: int) -> float:
    """Seconds for which one request rests, when the provider names no wait."""
    return float(min(_FIRST_BACKOFF * 2 ** (refusals - 1), _LONGEST_BACKOFF))


class QuotaWait:
    """A hand-written judge may have a fallback, so it is handed the provider's own error where the others raise."""

    def __init__(self, request: ModelRequest, waiter: Waiter) -> None:
        self._request = request
        self._waiter = waiter
        self._caller = waiter.caller
        self._rate_limiter = rate_limiter_of(request.quota)
        self._permit: RequestPermit | None = None
        self._refusals = 0
        self._retry_at = 0.0

    async def acquire_permit(self) -> None:
        def has_permit_or_pause() -> bool:
            if self._caller.judge and (message := self._used_up_because()):
                raise JudgeError(message)
            self._permit = self._rate_limiter.permit(self._waiter.can_wait_for_others)
            return bool(self._permit) or self._rate_limiter.seconds_to_wait() > 0

        await self._waiter.until(self._retry_at)
        while not self._permit and is_applied("quota_waits"):
            if (seconds := self._rate_limiter.seconds_to_wait()) > _SECONDS_WORTH_A_WARNING:
                warn_now(f"Waiting {seconds:.0f} s for the quota of {self._request.model}", self._rate_limiter, seconds)
            await self._waiter.until(time.monotonic() + seconds)
            await self._waiter.for_others(has_permit_or_pause)

    def release_permit(self, was_refused: bool = False) -> None:
        if permit := self._permit:
            self._permit = None
            self._rate_limiter.end(permit, was_refused)

    def should_retry(self, error: Reply) -> bool:
        refusal = quota_error_in(error) if is_applied("quota_waits") else None
        self.release_permit(was_refused=refusal is not None)
        self._refusals += 1
        if not refusal or self._refusals > _MOST_REFUSALS or self._used_up_because():
            return False
        if (refusal.seconds or 0) > LONGEST_WAIT and self._rate_limiter.may_be_too_large(self._request.key):
            return False
        if refusal.is_final or not self._rate_limiter.slow_down(refusal.seconds):
            self._give_up(error)
            return False
        if not refusal.seconds:
            self._retry_at = time.monotonic() + backoff(self._refusals) * _dice.uniform(0.5, 1.5)
        return True

    def _give_up(self, error: Reply) -> None:
        problem = f"The quota or credit of {self._request.model} is used up, and will not be back soon"
        said = " ".join(error.body.decode(errors="replace").split())[:_LONGEST_QUOTE]
        message = f"{problem}. Raise it, or run again later. The provider said: {said}"
        if (run_calls := self._caller.run_calls).belongs_to_a_run:
            run_calls.used_up_quotas[self._request.quota] = time.monotonic() + LONGEST_WAIT, message
            warn_once(problem)
        if self._caller.judge:
            raise JudgeError(message)

    def _used_up_because(self) -> str | None:
        until, message = self._caller.run_calls.used_up_quotas.get(self._request.quota, (0, ""))
        return message if time.monotonic() < until else None
