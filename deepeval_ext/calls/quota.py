"""One request's way through its provider's quota: waiting for its turn, and going again after a 429."""

import random
import time
from collections.abc import Iterator

from deepeval_ext.calls.apis import ModelRequest
from deepeval_ext.calls.bodies import Reply
from deepeval_ext.calls.caller import Caller
from deepeval_ext.calls.pace import LONGEST_WAIT, RequestPermit, pace_of
from deepeval_ext.calls.refusals import refusal_in
from deepeval_ext.errors import JudgeError
from deepeval_ext.notices import tell_now, tell_once

_MOST_REFUSALS = 30
"""Of one request, while others are served: it may be larger than the quota."""
_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.5, 16
_SECONDS_WORTH_TELLING = 5
_LONGEST_QUOTE = 500
_dice = random.Random()  # not the shared one, which a test may have seeded


def backoff(refusals: int) -> float:
    """Seconds for which one request rests, when the provider names no wait."""
    return float(min(_FIRST_BACKOFF * 2 ** (refusals - 1), _LONGEST_BACKOFF))


class QuotaWait:
    """A hand-written judge may have a fallback, so it is handed the provider's own error where the others raise."""

    def __init__(self, request: ModelRequest, caller: Caller) -> None:
        self._request = request
        self._caller = caller
        self._pace = pace_of(request.quota)
        self._permit: RequestPermit | None = None
        self._refusals = 0
        self._retry_at = 0.0

    def wait_for_turn(self, can_wait: bool) -> Iterator[float]:
        def has_permit_or_pause() -> bool:
            self._raise_if_used_up()
            self._permit = self._pace.permit(can_wait)
            return bool(self._permit) or self._pace.seconds_to_wait() > 0

        yield from self._caller.wait_until(self._retry_at)
        while not self._permit:
            if (seconds := self._pace.seconds_to_wait()) > _SECONDS_WORTH_TELLING:
                tell_now(f"Waiting {seconds:.0f} s for the quota of {self._request.model}", self._pace, seconds)
            yield from self._caller.wait_until(time.monotonic() + seconds)
            yield from self._caller.wait_for_others(has_permit_or_pause)

    def end_turn(self, was_refused: bool = False) -> None:
        if permit := self._permit:
            self._permit = None
            self._pace.end(permit, was_refused)

    def should_retry(self, error: Reply) -> bool:
        refusal = refusal_in(error)
        self.end_turn(was_refused=refusal is not None)
        self._refusals += 1
        if not refusal or self._refusals > _MOST_REFUSALS or self._used_up_because():
            return False
        if (
            (refusal.seconds or 0) > LONGEST_WAIT
            and not refusal.is_final
            and self._pace.may_be_too_large(self._request.key)
        ):
            return False
        if refusal.is_final or not self._pace.slow_down(refusal.seconds):
            self._give_up(error)
            return False
        if not refusal.seconds:
            self._retry_at = time.monotonic() + backoff(self._refusals) * _dice.uniform(0.5, 1.5)
        return True

    def _give_up(self, error: Reply) -> None:
        problem = f"The quota or credit of {self._request.model} is used up, and will not be back soon"
        said = " ".join(error.body.decode(errors="replace").split())[:_LONGEST_QUOTE]
        message = f"{problem}. Raise it, or run again later. The provider said: {said}"
        if (account := self._caller.account).belongs_to_a_run:
            account.used_up_quotas[self._request.quota] = time.monotonic() + LONGEST_WAIT, message
            tell_once(problem)
        if self._caller.judge:
            raise JudgeError(message)

    def _used_up_because(self) -> str | None:
        until, message = self._caller.account.used_up_quotas.get(self._request.quota, (0, ""))
        return message if time.monotonic() < until else None

    def _raise_if_used_up(self) -> None:
        if self._caller.judge and (message := self._used_up_because()):
            raise JudgeError(message)
