"""The pace, against quotas on a simulated clock."""

import random
from dataclasses import dataclass

import pytest
from quotas import Bucket, Window

from deepeval_ext.calls.quota import backoff
from deepeval_ext.calls.rate_limiter import RateLimiter

TICK = 0.01


@dataclass
class Caller:
    busy_until: float = 0
    permit: object = None
    wait: float = 0
    refusals: int = 0


def simulate(quota, calls, latency=0.5, callers=20, says_how_long=True):
    """The seconds that it took, and the requests that were refused."""
    now, served, refused, callers = 0.0, 0, 0, [Caller() for _ in range(min(callers, calls))]
    pace, dice = RateLimiter(lambda: now), random.Random(0)
    while served < calls:
        for caller in [each for each in callers if each.busy_until <= now]:
            if caller.permit:
                pace.end(caller.permit, was_refused=bool(caller.wait))
                assert not caller.wait or pace.slow_down(caller.wait if says_how_long else None)
                served, refused = served + (not caller.wait), refused + bool(caller.wait)
                caller.permit, caller.refusals = None, caller.refusals + 1 if caller.wait else 0
                if caller.wait and not says_how_long:
                    caller.busy_until = now + backoff(caller.refusals) * dice.uniform(0.5, 1.5)
                elif served + len(callers) > calls:
                    callers = [each for each in callers if each is not caller]
            elif permit := pace.permit():
                caller.permit, caller.wait = permit, quota.wait(now)
                caller.busy_until = now + (2 * TICK if caller.wait else latency)
        now += TICK
    return now, refused


@pytest.mark.parametrize(
    ("kind", "size", "calls"),
    [
        (Window, (10, 3), 40),
        (Window, (15, 60), 90),
        (Window, (1, 5), 100),
        (Bucket, (10, 2), 100),
        (Bucket, (20, 10), 300),
        (Bucket, (5, 0.25), 100),
    ],
)
def test_a_quota_is_used_well_and_seldom_refuses(kind, size, calls):
    quota = kind(*size)
    seconds, refused = simulate(quota, calls)
    assert seconds <= 1.25 * (quota.least(calls) + 0.5) and refused < calls / 2


def test_a_provider_that_does_not_say_how_long_is_asked_less_and_less_often():
    _, refused = simulate(Window(30, 60), 120, says_how_long=False)
    assert refused < 80  # it takes a few refusals each minute to tell the quota from a busy moment


@pytest.mark.parametrize("callers", [1, 3, 20, 100])
def test_refusals_that_name_no_wait_hold_up_only_their_own_requests(callers):
    class Busy:
        dice = random.Random(0)

        def wait(self, now):
            return self.dice.random() < 0.25

    calls = 200 * callers
    mean_backoff = sum(0.25**refusals * backoff(refusals) for refusals in range(1, 20))
    seconds, _ = simulate(Busy(), calls, callers=callers, says_how_long=False)
    assert seconds < 1.25 * 200 * (0.5 + mean_backoff)


def test_one_refusal_is_soon_forgotten():
    class Once:
        waits = iter([0, 1])

        def wait(self, now):
            return next(self.waits, 0)

    assert simulate(Once(), 400, callers=20)[0] < 1.25 * (1 + 400 / 20 * 0.5)


def test_refusals_that_never_end_are_given_up_on():
    class Never:
        def wait(self, now):
            return 50

    with pytest.raises(AssertionError):
        simulate(Never(), 1)
