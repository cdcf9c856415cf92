"""Does the output convey a given piece of content?"""

from deepeval.test_case import ConversationalTestCase
from pydantic import BaseModel, Field

from deepeval_ext.judge.metric import AnyCase, Judge, JudgeMetric

_QUESTION = (
    "Decide whether the output conveys the expected content.\n\n"
    "It does if a reader of the output alone would learn all of that content. The wording, order and language "
    "may differ, and the output may say other things too. It does not if any part is missing, denied or only "
    "asked about, or if a number, date, name or condition differs. Whether the content is true does not matter.\n\n"
    "Expected content:\n{expected_content}\n\n"
)
_OF_A_CONVERSATION = (
    "The output is all that the assistant says in this conversation, taken together. Read the user's turns only to "
    "understand it: what the user says counts only where the assistant confirms it. What the assistant later takes "
    "back does not count.\n\n"
    "Conversation:\n{turns}"
)


class Finding(BaseModel):
    # The verdict comes last, so that the judge has looked before it decides.
    quote: str = Field(description="The words of the output that bear on the content, verbatim. Empty if none do.")
    reason: str = Field(description="One or two sentences on why the output does or does not convey the content.")
    conveyed: bool

    @property
    def score(self) -> bool:
        return self.conveyed


class ContainsMetric(JudgeMetric):
    """Scores 1 if the output conveys `expected_content`, in any words, and 0 if it does not.

    The output of a conversation is what the assistant says in it.
    """

    name = "Contains"
    reply = Finding
    prompt = _QUESTION + "Output:\n{actual_output}"
    turn_details = ()  # what was retrieved, or returned by a tool, has not been said

    def __init__(self, expected_content: str, model: Judge = None, threshold: float | None = 0.5) -> None:
        if not isinstance(expected_content, str) or not expected_content.strip():
            raise ValueError(
                f"ContainsMetric needs the content to look for as text, not {expected_content!r}. "
                "For several pieces of content, make one metric for each."
            )
        self.expected_content = expected_content
        super().__init__(model=model, threshold=threshold)

    def _note_the_question(self, template: str, attributes: dict[str, object]) -> None:
        if self.prompt != ContainsMetric.prompt:  # or the same long text would be saved with every result
            super()._note_the_question(template, attributes)

    def _template(self, test_case: AnyCase) -> str:
        if isinstance(test_case, ConversationalTestCase) and self.prompt == ContainsMetric.prompt:  # not a subclass's
            return _QUESTION + _OF_A_CONVERSATION
        return self.prompt
