"""Does the output convey a given piece of content?"""

from pydantic import BaseModel, Field

from deepeval_ext.judge.metric import Judge, JudgeMetric


class Finding(BaseModel):
    # The verdict comes last, so that the judge has looked before it decides.
    quote: str = Field(description="The words of the output that bear on the content, verbatim. Empty if none do.")
    reason: str = Field(description="One or two sentences on why the output does or does not convey the content.")
    conveyed: bool

    @property
    def score(self) -> bool:
        return self.conveyed


class ContainsMetric(JudgeMetric):
    """Scores 1 if the output conveys `expected_content`, in any words, and 0 if it does not."""

    name = "Contains"
    reply = Finding
    prompt = (
        "Decide whether the output conveys the expected content.\n\n"
        "It does if a reader of the output alone would learn all of that content. The wording, order and language "
        "may differ, and the output may say other things too. It does not if any part is missing, denied or only "
        "asked about, or if a number, date, name or condition differs. Whether the content is true does not matter.\n\n"
        "Expected content:\n{expected_content}\n\n"
        "Output:\n{actual_output}"
    )

    def __init__(self, expected_content: str, model: Judge = None, threshold: float | None = 0.5) -> None:
        if not isinstance(expected_content, str) or not expected_content.strip():
            raise ValueError(
                f"ContainsMetric needs the content to look for as text, not {expected_content!r}. "
                "For several pieces of content, make one metric for each."
            )
        self.expected_content = expected_content
        super().__init__(model=model, threshold=threshold)
