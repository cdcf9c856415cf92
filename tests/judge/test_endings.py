"""Only a reply that the judge finished is used."""

import pytest
from langchain_core.caches import InMemoryCache
from providers import BEDROCK_LLAMA, Reply, from_release, matrix
from pydantic import BaseModel

from deepeval_ext import JudgeError, LangChainModel


class Answers(BaseModel):
    answers: list[str]


WHOLE, HALF = {"answers": ["yes", "no"]}, '{"answers": ["yes", "n'


@pytest.mark.filterwarnings("ignore:.*not a valid FinishReason")
@pytest.mark.parametrize(
    ("provider", "end"),
    [
        ("google_ai", "RECITATION"),
        ("google_ai", "MALFORMED_RESPONSE"),
        ("google_ai", "CONTINUATION"),
        ("openai", "abort"),
        ("openai", "a_word_of_next_year"),
        ("openai_responses", "incomplete"),
        ("anthropic", "pause_turn"),
        ("ollama", "unload"),
        ("bedrock", "malformed_model_output"),
    ],
)
def test_ending_that_is_not_known_to_be_good_is_an_error(server, judge, end):
    server.reply_with(Reply(WHOLE, end))
    with pytest.raises(JudgeError, match=rf"in 3 attempts: the reply was stopped early \({end}\)"):
        judge.generate("Judge.", Answers)


@pytest.mark.parametrize("end", ["eos", "eos_token", "COMPLETE", "stop_sequence", None])
def test_compatible_servers_good_ending_is_accepted(server, client, end):
    server.reply_with(Reply(WHOLE, end))
    assert LangChainModel(client("openai")).generate("Judge.", Answers) == Answers(**WHOLE)


@pytest.mark.parametrize("schema", [None, Answers])
def test_azures_prompt_filter_is_an_error_that_names_the_category(server, client, schema):
    server.reply_with(Reply(end="prompt blocked"))
    with pytest.raises(JudgeError, match=r"blocked the prompt \(content_filter: violence\).*content filter"):
        LangChainModel(client("azure")).generate("Judge.", schema)
    assert len(server.requests) == 1


def streaming(client, provider, **settings):
    return LangChainModel(client(provider, streaming=True, **settings), method="function_calling")


@pytest.mark.parametrize(
    "provider", ["openai", pytest.param("anthropic", marks=from_release("langchain-anthropic", "1"))]
)
@pytest.mark.parametrize("end", ["dropped", "done"])
def test_streamed_tool_call_is_never_completed(server, client, provider, end, calls):
    server.reply_with(Reply(HALF, end), WHOLE)
    assert streaming(client, provider).generate("Judge.", Answers) == Answers(**WHOLE)
    assert [(call.reply == HALF, bool(call.problem)) for call in calls] == [(True, True), (False, False)]


@pytest.mark.parametrize(
    ("provider", "settings"),
    [
        ("ollama", {}),
        ("openai", {"streaming": True}),
        pytest.param(
            "openai",
            {"streaming": True, "require_finish_signal": True},  # the default at OpenAI's own endpoint
            marks=from_release("langchain-core", "1.9.3"),
        ),
    ],
)
def test_stream_that_breaks_off_is_an_error(server, client, provider, settings, calls):
    server.reply_with(Reply("Yes, it is polite, except", "dropped"))
    with pytest.raises(JudgeError, match=r"in 3 attempts: the stream ended with no finish reason.*streaming"):
        LangChainModel(client(provider, **settings)).generate("Judge.")
    assert calls[0].reply == "Yes, it is polite, except"


@pytest.mark.parametrize(
    ("provider", "settings"),
    [
        *(pytest.param(*one.values, {}, marks=one.marks) for one in matrix()),
        pytest.param("bedrock_invoke", {"model": BEDROCK_LLAMA}, marks=pytest.mark.ci_only),
    ],
)
def test_stream_is_used_only_once_it_has_come_to_its_end(server, client, provider, settings):
    server.reply_with(Reply("Yes, except", "dropped"), "No.")
    judge = LangChainModel(client(provider, streaming=True, **settings), max_attempts=1)
    with pytest.raises((JudgeError, ConnectionError), match=r"stream|stopped early"):  # langchain-aws raises its own
        judge.generate("Judge.")
    assert judge.generate("Judge.") == "No."


def test_broken_stream_does_not_come_back_whole_from_langchains_cache(server, client):
    judge = streaming(client, "openai", cache=InMemoryCache())
    server.reply_with(Reply(HALF, "dropped"), WHOLE)
    assert [judge.generate("Judge.", Answers) for _ in range(2)] == [Answers(**WHOLE)] * 2
    assert len(server.requests) == 2


def test_stream_may_give_its_finish_reason_twice(server, client):
    """As OpenRouter does. LangChain joins the two words."""
    server.reply_with(Reply(WHOLE, "tool_calls stop"))
    assert streaming(client, "openai").generate("Judge.", Answers) == Answers(**WHOLE)
