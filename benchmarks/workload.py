"""Three trivial metrics on cases of 200 characters in and 500 out, so that only the harness is measured."""

from deepeval.metrics import BaseMetric
from deepeval.test_case import LLMTestCase


class Trivial(BaseMetric):
    word, threshold = "refund", 0.5

    def measure(self, test_case, *args, **kwargs):
        self.score = float(self.word in test_case.actual_output)
        self.success = self.score >= self.threshold
        return self.score

    async def a_measure(self, test_case, *args, **kwargs):
        return self.measure(test_case)

    def is_successful(self):
        return self.success


class Has(Trivial):
    def __init__(self, word, threshold=0.5):
        self.word = word
        self.threshold = threshold


def metrics(failing=False):
    return [Has("refund"), Has("days"), Has("voucher" if failing else "receipt")]


def case(number):
    question = f"{number}: " + "How do I return an order? " * 8
    answer = f"{number}: " + "We refund within 14 days if you have the receipt. " * 10
    return LLMTestCase(input=question[:200], actual_output=answer[:500])
