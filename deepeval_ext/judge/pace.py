"""When a request to one model may start.

Nothing is held back until the provider refuses a request. Then all wait for as long as it said, and go on in rounds:
as many as it served last time, a little apart, and after those a trial request, then two, then four, until it refuses
again. So a quota costs about one refusal a round, and one that has been lifted is soon forgotten.
"""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

LONGEST_WAIT = 300
"""Seconds of refusals, with nothing served, after which a quota is taken not to come back."""
_LONGEST_GUESS = 60
_SENT_PER_TRIAL = 6
"""A smaller quota goes by the clock for a few rounds, or half of all requests would be trials."""
_SPREAD = 0.1
"""The part of a wait over which a round's requests start, so that a refusal is heard before all have left."""
_SECONDS_BETWEEN_CHECKS = 0.1


@dataclass
class _Round:
    began: float
    sent: int = 0
    refused: int = 0
    trials_in_flight: int = 0
    trials_served: int = 0
    closed_until: float = 0
    wait: float = 0


@dataclass
class Turn:
    """One request's leave to start."""

    round: _Round
    is_trial: bool
    was_refused: bool = False


class Pace:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._changed = threading.Condition()
        self._round = _Round(clock())
        self._allowance = math.inf
        self._period = self._gap = self._next_start = 0.0
        self._in_flight = self._ended = self._sent_since_refusal = 0
        self._refused_since: float | None = None

    def wait_for_turn(self, cap: int | None, check: Callable[[], None], excuse: Callable[[float], None]) -> Turn:
        """`check` may raise to give up. `excuse` is told when each stretch of waiting began, once it is over.

        Waiting behind other requests is excused only as they end, so that a judge that hangs still times out.
        """
        since, ended = self._clock(), self._ended
        while True:
            check()
            with self._changed:
                if turn := self.try_turn(cap):
                    return turn
                pause = self._pause()
                self._changed.wait(min(pause, _SECONDS_BETWEEN_CHECKS) if pause > 0 else _SECONDS_BETWEEN_CHECKS)
            if pause > 0 or self._ended != ended:
                excuse(since)
                since, ended = self._clock(), self._ended

    def try_turn(self, cap: int | None) -> Turn | None:
        with self._changed:
            if self._pause() > 0 or (cap and self._in_flight >= cap):
                return None
            this = self._round
            is_trial = this.sent >= self._allowance
            if is_trial and this.trials_in_flight > this.trials_served:
                return None
            this.sent += 1
            this.trials_in_flight += is_trial
            self._in_flight += 1
            self._sent_since_refusal += 1
            self._next_start = 0 if is_trial else self._clock() + self._gap
            return Turn(this, is_trial)

    def refuse(self, turn: Turn, seconds: float | None) -> bool:
        """Hold everything back for the time that the provider gave. False if it is not worth waiting for."""
        with self._changed:
            now, this = self._clock(), self._round
            turn.was_refused = True
            turn.round.refused += 1
            if self._refused_since is None or now - this.began > LONGEST_WAIT:
                self._refused_since = now
            wait = seconds or min(max(1, now - self._refused_since), _LONGEST_GUESS)  # which doubles each time
            if now + wait - self._refused_since > LONGEST_WAIT:
                self._refused_since = None
                return False
            if now + wait > this.closed_until and (seconds or not this.closed_until):
                this.closed_until, this.wait = now + wait, wait
            return True

    def end(self, turn: Turn) -> None:
        with self._changed:
            self._in_flight -= 1
            self._ended += 1
            turn.round.trials_in_flight -= turn.is_trial
            if not turn.was_refused:
                turn.round.trials_served += turn.is_trial
                self._refused_since = None
            self._changed.notify_all()

    def _pause(self) -> float:
        """Seconds until the clock lets a request start. Begins the next round when it is due."""
        now, this = self._clock(), self._round
        if this.closed_until:
            if now < this.closed_until:
                return this.closed_until - now
            self._learn_from(this)
            self._round = _Round(now)
        elif this.sent >= self._allowance and self._sent_since_refusal < _SENT_PER_TRIAL:
            if now < this.began + self._period:
                return this.began + self._period - now
            self._round = _Round(now)
        return self._next_start - now

    def _learn_from(self, last: _Round) -> None:
        if served := last.sent - last.refused:
            # A round that began long before its refusal says little about the length of the provider's window.
            self._allowance, self._period = served, min(last.closed_until - last.began, 2 * last.wait + 1)
        elif self._allowance == math.inf:
            self._allowance, self._period = 1, 0
        else:
            self._period = min(self._period + last.wait, _LONGEST_GUESS)
        self._gap = _SPREAD * last.wait / self._allowance
        self._sent_since_refusal = 0


_paces: dict[object, Pace] = {}


def pace_of(quota: object) -> Pace:
    """Judges that draw on one quota share a pace, though each test builds its own."""
    return _paces.get(quota) or _paces.setdefault(quota, Pace())
