"""Finding the one whole JSON value in a reply."""

import json

import pytest
from providers import matrix
from pydantic import BaseModel, RootModel

from deepeval_ext import JudgeError, LangChainModel


class Grade(BaseModel):
    score: int
    quotes: list[str] | None = None
    reason: str = ""


ONE = '{"score": 1}'


@pytest.fixture
def read(server, client):
    def read(text, schema=Grade):
        server.reply_with(text)
        return LangChainModel(client("ollama"), max_attempts=1).generate("Judge.", schema)

    return read


@pytest.mark.parametrize(
    "text",
    [
        f"{ONE} I hope this helps.",
        f"{ONE}\n\n以上です。[1] の {{actual_output}} を見ました。",
        f"Here it is: {ONE}.",
        f"```json\n{ONE}\n```\nDone.",
        f'<think>{{"score": 0}}?</think>Here: {ONE}.',
        f'Perhaps {{"score": 0}}, or {{"sco... no.\n</think>\n\n{ONE}',
    ],
)
def test_words_and_thinking_around_the_json_are_ignored(read, text):
    assert read(text) == Grade(score=1)


@pytest.mark.parametrize("after", ["", " That is all."])
def test_marks_inside_a_string_are_text(read, after):
    reason = 'It leaks <think> and </think>{"score": 5} ```'
    assert read(json.dumps({"score": 1, "reason": reason}) + after) == Grade(score=1, reason=reason)


@pytest.mark.parametrize(
    "text",
    [
        f'{ONE} On second thought: {{"score": 0}}',
        f'{ONE} On second thought: {{"score": ',
        f'{{"draft": {ONE}, "score": ',
        f"[{ONE}, ",
        f"<think>Perhaps {ONE}",
        f"Perhaps {ONE}</think>",
        "[" * 5000 + ONE,
    ],
    ids=["two", "one and a half", "inside a cut object", "inside a cut list", "thinking", "only thinking", "deep"],
)
def test_draft_or_fragment_is_not_taken_for_the_answer(read, text):
    with pytest.raises(JudgeError, match="does not fit the schema Grade"):
        read(text)


@pytest.mark.parametrize(
    ("root", "text", "value"),
    [(list[int], "Here: [1, 2]. Done.", [1, 2]), (int, "Hm.</think>```json\n3\n```", 3), (str, '"a {b"', "a {b")],
)
def test_reply_need_not_be_an_object(read, root, text, value):
    assert read(text, RootModel[root]).root == value


@pytest.mark.parametrize("provider", ["bedrock", *matrix("bedrock_invoke", "anthropic")])
@pytest.mark.parametrize("quotes", ['["はい"]', '{"quotes": ["はい"]}'])
def test_list_that_claude_sends_as_a_string_is_read(server, judge, quotes):
    server.reply_with({"score": 1, "quotes": quotes, "reason": "[1]"})
    assert judge.generate("Judge.", Grade) == Grade(score=1, quotes=["はい"], reason="[1]")
    assert len(server.requests) == 1


def test_half_a_list_in_a_string_is_not_completed(read):
    with pytest.raises(JudgeError, match="quotes: Input should be a valid array"):
        read({"score": 1, "quotes": '["yes", "n'})
