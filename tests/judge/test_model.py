"""LangChainModel through the providers' real clients."""

import asyncio
import copy
import threading

import pytest
from builtin_metrics import PIXEL, image
from deepeval.test_case import MLLMImage
from langchain_core.language_models import FakeListChatModel, FakeMessagesListChatModel
from langchain_core.messages import AIMessage
from providers import API_KEY, Reply
from pydantic import BaseModel

from deepeval_ext import JudgeError, LangChainModel


class Verdicts(BaseModel):
    verdicts: list[bool]


GOOD = {"verdicts": [True, False]}


@pytest.fixture(params=["sync", "async"])
def ask(request):
    if request.param == "sync":
        return lambda judge, *args: judge.generate(*args)
    loop = request.getfixturevalue("loop")
    return lambda judge, *args: loop.run_until_complete(judge.a_generate(*args))


@pytest.fixture
def loop():
    from deepeval.utils import get_or_create_event_loop

    return get_or_create_event_loop()


def test_reply_is_text_or_the_schema_and_is_reported(server, judge, provider, ask, calls):
    server.reply_with("はい", GOOD)
    assert ask(judge, "丁寧ですか") == "はい"
    assert ask(judge, "Judge.", Verdicts) == Verdicts(**GOOD)
    name, price = {"openai": ("gpt-4o-mini", 21e-6), "anthropic": ("claude-sonnet-4-5", 450e-6)}.get(
        provider, ("gemini-2.5-flash", 55e-6)
    )
    assert judge.get_model_name() == name
    assert [(c.model, c.input_tokens, c.output_tokens, c.cost) for c in calls] == [(name, 100, 10, price)] * 2
    assert (calls[0].prompt, calls[0].reply, server.requests[0].prompt) == ("丁寧ですか", "はい", "丁寧ですか")
    assert server.requests[1].constraint["required"] == ["verdicts"]


@pytest.mark.parametrize("schema", [None, Verdicts])
def test_cut_off_reply_is_an_error_even_if_it_parses(server, judge, ask, schema, calls):
    server.reply_with(Reply({"verdicts": [True]}, "cut off"))
    with pytest.raises(JudgeError, match=r"cut off.*max_tokens \(max_output_tokens"):
        ask(judge, "Judge.", schema)
    [call] = calls
    assert "cut off" in call.problem and "verdicts" in call.reply and call.output_tokens == 10


@pytest.mark.parametrize("schema", [None, Verdicts])
def test_blocked_reply_is_an_error_and_is_not_asked_for_again(server, judge, schema):
    server.reply_with(Reply(GOOD, "filtered"))
    with pytest.raises(JudgeError, match=r"blocked|refused"):
        judge.generate("Judge.", schema)
    assert len(server.requests) == 1


@pytest.mark.parametrize("provider", ["google_ai", "vertex_ai", "legacy_vertex_ai"])
def test_blocked_prompt_names_the_safety_settings(server, judge):
    server.reply_with(Reply(end="prompt blocked"))
    with pytest.raises(JudgeError, match=r"blocked.*safety_settings"):
        judge.generate("Judge.", Verdicts)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"response_metadata": {"incomplete_details": {"reason": "max_output_tokens"}}}, "cut off"),
        ({"response_metadata": {"done_reason": "length"}}, "cut off"),
        ({"response_metadata": {"stopReason": "guardrail_intervened"}}, "blocked"),
        ({"response_metadata": {"finish_reason": "RECITATION"}}, "in 3 attempts: the reply was stopped early"),
        ({"additional_kwargs": {"refusal": "I cannot help."}}, "refused"),
    ],
)
def test_other_ways_to_say_that_a_reply_is_unfinished(fields, cause):
    with pytest.raises(JudgeError, match=cause):
        LangChainModel(FakeMessagesListChatModel(responses=[AIMessage("yes", **fields)])).generate("Judge.")


def test_bad_reply_is_asked_for_again_with_its_fault(server, judge, ask, calls):
    server.reply_with("", {"verdicts": "all fine"}, GOOD)
    assert ask(judge, "Judge.", Verdicts) == Verdicts(**GOOD)
    assert [bool(call.problem) for call in calls] == [True, True, False]
    assert [call.prompt for call in calls] == [request.prompt for request in server.requests]
    assert "empty" in calls[1].prompt and "verdicts: Input should be a valid array" in calls[2].prompt


@pytest.mark.parametrize("text", ['{"verdicts": [true', "I cannot say.", "null", '{"verdicts": []} {"verdicts": []}'])
def test_json_is_never_repaired_and_attempts_are_bounded(server, client, text):
    server.reply_with(text)
    with pytest.raises(JudgeError, match=r"in 2 attempts.*schema Verdicts.*max_attempts"):
        LangChainModel(client("google_ai"), max_attempts=2).generate("Judge.", Verdicts)
    assert len(server.requests) == 2


def test_transport_errors_are_left_to_the_client(server, client, ask, calls):
    import openai

    server.reply_with(Reply(end="overloaded"))
    with pytest.raises(openai.InternalServerError):
        ask(LangChainModel(client("openai", max_retries=0)), "Judge.", Verdicts)
    assert len(server.requests) == 1 and "overloaded" in calls[0].problem


def test_type_error_in_the_client_does_not_drop_the_schema():
    class Broken(FakeListChatModel):
        def _call(self, *args, **kwargs):
            raise TypeError("no credentials")

    with pytest.raises(JudgeError, match="TypeError: no credentials"):
        LangChainModel(Broken(responses=[])).generate_with_schema("Judge.", schema=Verdicts)


@pytest.mark.parametrize(
    "text", ['```json\n{"verdicts": [true]}\n```', '<think>{"verdicts": []}?</think>Here: {"verdicts": [true]}.']
)
def test_model_with_no_structured_output_is_told_the_schema(text, calls):
    judge = LangChainModel(FakeListChatModel(responses=[text]))
    assert judge.generate("Judge.", Verdicts).verdicts == [True]
    [call] = calls
    assert '"verdicts"' in call.prompt and (call.input_tokens, call.cost) == (None, None)


@pytest.mark.parametrize(
    ("method", "key"), [("function_calling", "tools"), ("json_mode", "response_format"), ("prompt", "messages")]
)
def test_method_chooses_how_the_schema_travels(server, client, method, key):
    assert LangChainModel(client("openai"), method=method).generate("Judge.", Verdicts).verdicts == [True, True]
    assert {"tools", "response_format", "messages"} & set(server.requests[0].body) == {key, "messages"}


def test_unknown_price_is_absent(client, calls):
    LangChainModel(client("openai", model="in-house-7b")).generate("Judge.")
    assert (calls[0].input_tokens, calls[0].cost) == (100, None)


@pytest.mark.parametrize("provider", ["google_ai", "legacy_vertex_ai"])
def test_thinking_is_counted_and_priced(server, judge, calls):
    server.reply_with(Reply("yes", thinking_tokens=90))
    judge.generate("Judge.")
    assert (calls[0].output_tokens, calls[0].cost) == (100, 280e-6)


def test_models_prefix_is_no_part_of_the_name(client):
    assert LangChainModel(client("google_ai", model="models/gemini-2.5-flash")).name == "gemini-2.5-flash"


def test_async_calls_leave_the_event_loop_free(server, judge, loop):
    """No reply comes until more requests wait than a default thread pool could send, and the loop has run since."""
    all_here, loop_ran = threading.Barrier(41, timeout=20), threading.Event()
    server.answer = lambda _: (all_here.wait(), loop_ran.wait(20)) and GOOD

    async def release():
        while all_here.n_waiting < 40 and not all_here.broken:
            await asyncio.sleep(0.001)
        all_here.wait()
        loop_ran.set()

    async def together():
        return await asyncio.gather(release(), *(judge.a_generate("Judge.", Verdicts) for _ in range(40)))

    assert loop.run_until_complete(together())[1:] == [Verdicts(**GOOD)] * 40


def test_timed_out_call_keeps_its_prompt(server, gemini, loop, calls):
    arrived, released = threading.Event(), threading.Event()
    server.answer = lambda _: (arrived.set(), released.wait(20)) and "not JSON"
    call = loop.create_task(gemini.a_generate("Judge.", Verdicts))
    loop.run_until_complete(asyncio.to_thread(arrived.wait, 20))
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        loop.run_until_complete(call)
    released.set()
    assert [(call.prompt, call.reply) for call in calls] == [("Judge.", None)]


def test_one_judge_serves_one_event_loop_after_another(judge):
    """As under pytest-asyncio, where each test has a loop of its own."""
    for _ in range(3):
        loop = asyncio.new_event_loop()
        assert loop.run_until_complete(judge.a_generate("Judge.")) == "yes"
        loop.close()


@pytest.mark.parametrize(
    ("language", "named"), [("ja", "Japanese"), ("ja-JP", "Japanese"), ("sw", '"sw"'), ("関西弁", "関西弁")]
)
def test_language_is_asked_for_in_reasons_only(server, client, language, named):
    from deepeval.metrics import AnswerRelevancyMetric
    from deepeval.test_case import LLMTestCase

    metric = AnswerRelevancyMetric(model=LangChainModel(client("google_ai"), language=language))
    assert metric.measure(LLMTestCase(input="返金は？", actual_output="14日以内です"), _show_indicator=False) == 1
    _, verdicts, reason = server.requests
    assert named in verdicts.prompt and named in reason.prompt and "keep JSON keys" in verdicts.prompt
    assert "yes" in verdicts.constraint["properties"]["verdicts"]["items"]["properties"]["verdict"]["enum"]


def test_image_and_pdf_are_attached_in_place(server, judge, ask):
    pdf = MLLMImage(dataBase64="JVBERi0x", mimeType="application/pdf")
    ask(judge, f"Before {image()} {pdf} after")
    [request] = server.requests
    assert request.prompt == "Before  after"
    assert PIXEL in str(request.attachments[0]) and "JVBERi0x" in str(request.attachments[1])


def test_text_under_test_cannot_attach_a_private_file(server, gemini, tmp_path):
    (tmp_path / ".env").write_text("KEY=private")
    gemini.generate("The output: [DEEPEVAL:IMAGE:.env]")
    assert (server.requests[0].prompt, server.requests[0].attachments) == ("The output: [DEEPEVAL:IMAGE:.env]", [])


def test_missing_image_is_an_error(gemini):
    with pytest.raises(JudgeError, match=r"gone\.png"):
        gemini.generate("[DEEPEVAL:IMAGE:gone.png]")


def test_used_judge_can_be_copied_and_does_not_show_its_key(gemini):
    gemini.generate("Judge.", Verdicts)
    assert copy.copy(gemini).generate("Judge.", Verdicts).verdicts == [True, True]
    assert API_KEY not in repr(gemini)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"language": ""}, "language"), ({"max_attempts": 0}, "max_attempts"), ({"method": "json"}, "json_schema")],
)
def test_bad_setting_is_named(client, settings, message):
    with pytest.raises(ValueError, match=message):
        LangChainModel(client("openai"), **settings)


def test_only_a_chat_model_and_a_model_class_will_do(gemini):
    for wrong in ("gemini-2.5-flash", gemini.model.bind(temperature=0)):
        with pytest.raises(TypeError, match="takes a LangChain chat model"):
            LangChainModel(wrong)
    with pytest.raises(TypeError, match="pydantic model class"):
        gemini.generate("Judge.", {"type": "object"})
