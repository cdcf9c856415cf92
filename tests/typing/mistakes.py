"""What a user writes. Each line that a type checker must refuse says so; pyright reports one that it need not."""

# pyright: reportUnnecessaryTypeIgnoreComment=error

from typing import Any

from deepeval import assert_test
from typing_extensions import assert_type

from deepeval_ext import LLMTestCase, Metric


class Matches(Metric):
    param_aliases = {"pattern": "source"}  # noqa: RUF012

    def __init__(self, pattern: str) -> None:
        self.source = pattern

    def measure(self, test_case: LLMTestCase) -> None:
        assert_type(self.extra, dict[str, Any])
        self.score = float(self.source in test_case.input)


class Mistaken(Metric):
    param_aliases = ["pattern"]  # pyright: ignore[reportAssignmentType]  # noqa: RUF012

    def measure(self, test_case: LLMTestCase) -> str:  # pyright: ignore[reportIncompatibleMethodOverride]
        return "yes"


assert_test(LLMTestCase(actual_output="tea"), [Matches("tea")])
LLMTestCase(actual_output=3)  # pyright: ignore[reportArgumentType]
