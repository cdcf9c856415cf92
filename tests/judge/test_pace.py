"""The pace, against quotas on a simulated clock."""

import pytest
from quotas import Bucket, Window

from deepeval_ext.judge.pace import Pace

TICK = 0.01


def simulate(quota, calls, latency=0.5, callers=20, says_how_long=True):
    """The seconds that it took, and the requests that were refused."""
    now, served, refused, in_flight = 0.0, 0, 0, []
    pace = Pace(lambda: now)
    while served < calls:
        while len(in_flight) < min(callers, calls - served) and (turn := pace.try_turn(None)):
            wait = quota.wait(now)
            in_flight.append((now + (2 * TICK if wait else latency), turn, wait))
        now += TICK
        for ends_at, turn, wait in in_flight:
            if ends_at <= now:
                assert not wait or pace.refuse(turn, wait if says_how_long else None)
                served, refused = served + (not wait), refused + bool(wait)
                pace.end(turn)
        in_flight = [request for request in in_flight if request[0] > now]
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
    assert refused < 60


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
