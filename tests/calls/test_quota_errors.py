"""What each provider's error says about waiting."""

import pytest

from deepeval_ext.calls.bodies import Reply
from deepeval_ext.calls.quota_errors import quota_error_in

FINAL = (None, True)


@pytest.mark.parametrize(
    ("status", "text", "headers", "expected"),
    [
        (429, "Resource exhausted. Please try again later.", {}, (None, False)),
        (429, '"retryDelay": "58s"', {}, (58, False)),
        (429, "Please try again in 1m9.696s.", {}, (69.696, False)),
        (429, "Limit on requests per day. Please try again in 1m9.696s.", {}, (69.696, False)),
        (429, "Please try again in 20ms.", {}, (0.02, False)),
        (429, "Please retry after 500 milliseconds.", {}, (0.5, False)),
        (429, "Please retry after 86400 seconds.", {}, (86400, False)),
        (429, "Please try again in 9s.", {"retry-after": "3"}, (3, False)),
        (429, "", {"retry-after-ms": "250", "retry-after": "1"}, (0.25, False)),
        (429, '"quotaId": "GenerateRequestsPerDayPerProject", "retryDelay": "20s"', {}, FINAL),
        (429, '"code": "insufficient_quota"', {}, FINAL),
        (429, "Your project has exceeded its monthly spending cap.", {}, FINAL),
        (429, "Your prepayment credits are depleted.", {}, FINAL),
        (429, '"error_code": "enforced_spend_limit_reached"', {}, FINAL),
        (402, "", {}, FINAL),
        (400, "Your credit balance is too low to access the API.", {}, FINAL),
        (400, "The schema is not valid.", {}, None),
        (429, "Request too large for gpt-4o.", {}, None),
        (503, "Try again in 3s.", {}, None),
    ],
)
def test_a_refusal_is_read(status, text, headers, expected):
    assert quota_error_in(Reply(status, headers, text.encode())) == (expected and pytest.approx(expected))
