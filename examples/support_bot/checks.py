"""Two deterministic metrics, written as any DeepEval user would."""

from deepeval.metrics import BaseMetric


class Deterministic(BaseMetric):
    threshold = 1.0

    async def a_measure(self, test_case, *args, **kwargs):
        return self.measure(test_case)

    def is_successful(self):
        self.success = self.error is None and self.score >= self.threshold
        return self.success


class Mentions(Deterministic):
    def __init__(self, expected_content=""):
        # Stock DeepEval would lose this argument, because the attribute has another name, and pass every case.
        self.needle = expected_content

    def measure(self, test_case, *args, **kwargs):
        position = test_case.actual_output.find(self.needle)
        self.score = float(position >= 0)
        self.reason = f"The answer {'mentions' if self.score else 'does not mention'} “{self.needle}”."
        self.extra = {"position": position}
        return self.score


class Concise(Deterministic):
    def __init__(self, max_characters):
        self.limit = max_characters

    def measure(self, test_case, *args, **kwargs):
        length = len(test_case.actual_output)
        self.score = min(1.0, self.limit / max(length, 1))
        self.extra = {"characters": length}
        return self.score
