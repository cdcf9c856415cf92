"""When a request to one model may start.

Nothing is held back until the provider names a wait, or refuses everything. Then all wait, and go on in rounds: as many
as it served last time, a little apart, and after those a trial request, then two, then four, until it refuses again.
So a quota costs about one refusal a round, and one that has been lifted is soon forgotten.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

LONGEST_WAIT = 300
"""Seconds of refusals, with nothing served, after which a quota is taken not to come back."""
_LONGEST_GUESS = 60
_REFUSALS_OF_EVERYTHING = 8
"""If it has refused so many of the latest requests, with no wait named, that is more than a busy moment."""
_SENT_PER_TRIAL = 6
"""A smaller quota goes by the clock for a few rounds, or half of all requests would be trials."""
_SPREAD = 0.1
"""The part of a wait over which a round's requests start, so that a refusal is heard before all have left."""


@dataclass
class _Round:
    began: float
    allowance: float = math.inf
    """How many requests may start before the rest are trials."""
    period: float = 0
    gap: float = 0
    """Seconds between two starts."""
    sent: int = 0
    refused: int = 0
    trials_in_flight: int = 0
    trials_served: int = 0
    closed_until: float = 0
    named_wait: float = 0
    """What the provider asked for when it closed the round, if it said."""


@dataclass
class RequestPermit:
    round: _Round
    is_trial: bool
    was_refused: bool = False


class RateLimiter:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.RLock()
        self._round = _Round(clock())
        self._next_start = self._last_refusal = 0.0
        self._sent_since_closed = 0
        self._latest: deque[RequestPermit] = deque(maxlen=_REFUSALS_OF_EVERYTHING)
        self._refused_since: float | None = None
        self._request_too_large: str | None = None

    def seconds_to_wait(self) -> float:
        """Until the clock lets a request start. Begins the next round when it is due."""
        with self._lock:
            now, this = self._clock(), self._round
            if this.closed_until:
                if now < this.closed_until:
                    return this.closed_until - now
                self._round, self._sent_since_closed = _after(this, now), 0
            elif this.period and this.sent >= this.allowance and self._sent_since_closed < _SENT_PER_TRIAL:
                if now < this.began + this.period:
                    return this.began + this.period - now
                self._round = _Round(now, this.allowance, this.period, this.gap)
            return self._next_start - now

    def permit(self, can_wait: bool = True) -> RequestPermit | None:
        """None until the clock allows, and while the outcome of a trial is awaited."""
        with self._lock:
            if self.seconds_to_wait() > 0:
                return None
            this = self._round
            is_trial = this.sent >= this.allowance
            if is_trial and this.trials_in_flight > this.trials_served and can_wait:
                return None
            this.sent += 1
            this.trials_in_flight += is_trial
            self._sent_since_closed += 1
            self._next_start = 0 if is_trial else self._clock() + this.gap
            self._latest.append(permit := RequestPermit(this, is_trial))
            return permit

    def end(self, permit: RequestPermit, was_refused: bool) -> None:
        with self._lock:
            permit.was_refused = was_refused
            permit.round.trials_in_flight -= permit.is_trial
            if was_refused:
                permit.round.refused += 1
            else:
                permit.round.trials_served += permit.is_trial
                self._refused_since = self._request_too_large = None

    def slow_down(self, seconds: float | None) -> bool:
        """After a refusal, hold all requests back if it calls for that. False if the quota is not worth waiting for."""
        with self._lock:
            now, this = self._clock(), self._round
            if self._refused_since is None or now - self._last_refusal > LONGEST_WAIT:
                self._refused_since = now
            self._last_refusal = now
            wait = seconds or min(max(1, now - self._refused_since), _LONGEST_GUESS)  # which doubles each time
            if now + wait - self._refused_since > LONGEST_WAIT:
                self._refused_since = None
                return False
            if not seconds and sum(permit.was_refused for permit in self._latest) < _REFUSALS_OF_EVERYTHING:
                return True
            if now + wait > this.closed_until:
                this.closed_until, this.named_wait = now + wait, seconds or 0
            return True

    def may_be_too_large(self, request_key: str) -> bool:
        """Azure tells one oversized request to wait a day. It is the quota only if another request is told so too."""
        with self._lock:
            self._request_too_large = self._request_too_large or request_key
            return self._request_too_large == request_key


def _after(last: _Round, now: float) -> _Round:
    """The round that follows one that the provider closed."""
    if not last.named_wait:  # nothing is known of the quota, so every request is a trial
        return _Round(now, allowance=0)
    if served := last.sent - last.refused:
        # A round that began long before its refusal says little about the length of the provider's window.
        allowance, period = float(served), min(last.closed_until - last.began, 2 * last.named_wait + 1)
    elif last.allowance in (0, math.inf):
        allowance, period = 1, 0
    else:
        allowance, period = last.allowance, min(last.period + last.named_wait, _LONGEST_GUESS)
    return _Round(now, allowance, period, gap=_SPREAD * last.named_wait / allowance)


_rate_limiters: dict[int, RateLimiter] = {}


def rate_limiter_of(quota: int) -> RateLimiter:
    """Judges that draw on one quota share a pace, though each test builds its own."""
    return _rate_limiters.get(quota) or _rate_limiters.setdefault(quota, RateLimiter())
