"""`deepeval_ext.Metric`, and the line that points to it."""

import threading

import pytest
from deepeval import assert_test
from harness import answers, results, scores

from deepeval_ext import LLMTestCase, Metric

BOTH_MODES = pytest.mark.parametrize("run_async", [True, False], ids=["async", "sync"])


class Returns(Metric):
    def __init__(self, phrase, threshold=0.5):
        self.wanted, self.threshold = phrase, threshold

    def measure(self, test_case):
        self.extra["output"] = test_case.actual_output
        return self.wanted in test_case.actual_output


class Sets(Returns):
    def measure(self, test_case):
        self.score = super().measure(test_case) / 2


@BOTH_MODES
def test_the_verdict_follows_from_the_score_whether_that_is_returned_or_set(run_async):
    found = results(answers("tea", "milk"), [Returns("tea"), Sets("tea", threshold=0.6)], run_async=run_async)
    assert [(data.name, data.score, data.success, data.extra["output"]) for data in found] == [
        ("Returns", 1, True, "tea"),
        ("Sets", 0.5, False, "tea"),
        ("Returns", 0, False, "milk"),
        ("Sets", 0, False, "milk"),
    ]


def test_it_works_alone_and_on_a_case_with_no_input():
    metric, case = Returns("tea"), LLMTestCase(actual_output="tea")
    assert (metric.measure(case), metric.success) == (1, True)
    with pytest.raises(AssertionError, match="Returns"):
        assert_test(case, [Returns("milk")])


@BOTH_MODES
def test_a_measure_that_gives_no_score_is_an_error(run_async):
    class Forgets(Metric):
        def measure(self, test_case):
            self.reason = "fine"

    [data] = results(answers("tea"), [Forgets()], run_async=run_async, ignore_errors=True)
    assert (data.success, "Forgets.measure gave no score" in data.error) == (False, True)


def test_its_cases_wait_at_the_same_time():
    everyone = threading.Barrier(20, timeout=30)

    class Waits(Metric):
        def measure(self, test_case):
            everyone.wait()
            return 1

    assert scores(answers(*"a" * 20), [Waits()]) == [1] * 20
