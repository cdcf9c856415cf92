"""Two deterministic metrics."""

from deepeval_ext import LLMTestCase, Metric


class Mentions(Metric):
    threshold = 1.0

    def __init__(self, expected_content: str = "") -> None:
        # Stock DeepEval would lose this argument, because the attribute has another name, and pass every case.
        self.needle = expected_content

    def measure(self, test_case: LLMTestCase) -> float:
        position = (test_case.actual_output or "").find(self.needle)
        self.reason = f"The answer {'mentions' if position >= 0 else 'does not mention'} “{self.needle}”."
        self.extra["position"] = position
        return float(position >= 0)


class Concise(Metric):
    threshold = 1.0

    def __init__(self, max_characters: int) -> None:
        self.limit = max_characters

    def measure(self, test_case: LLMTestCase) -> float:
        length = self.extra["characters"] = len(test_case.actual_output or "")
        return min(1.0, self.limit / max(length, 1))
