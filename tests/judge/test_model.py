"""LangChainModel through the providers' real clients."""

import asyncio
import copy
import re
import threading

import pytest
from builtin_metrics import PIXEL, image
from deepeval.test_case import Audio, MLLMImage
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import FakeListChatModel, FakeMessagesListChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from providers import API_KEY, BEDROCK_CLAUDE, PROVIDERS, Reply, is_older, matrix
from pydantic import BaseModel

from deepeval_ext import JudgeError, LangChainModel


class Verdicts(BaseModel):
    verdicts: list[bool]


GOOD = {"verdicts": [True, False]}
NAME_AND_PRICE = {
    **dict.fromkeys(("google_ai", "vertex_ai", "legacy_vertex_ai"), ("gemini-2.5-flash", 55e-6)),
    **dict.fromkeys(("openai", "openai_responses", "azure"), ("gpt-4o-mini", 21e-6)),
    **dict.fromkeys(("bedrock", "bedrock_invoke"), (BEDROCK_CLAUDE, 450e-6)),
    "anthropic": ("claude-sonnet-4-5", 450e-6),
    "ollama": ("qwen3", 0),
}
ALL_BUT_OLLAMA = matrix(*(name for name in PROVIDERS if name != "ollama"))


@pytest.fixture(params=["sync", "async"])
def ask(request):
    if request.param == "sync":
        return lambda judge, *args: judge.generate(*args)
    loop = request.getfixturevalue("loop")
    return lambda judge, *args: loop.run_until_complete(judge.a_generate(*args))


def test_reply_is_text_or_the_schema_and_is_reported(server, judge, provider, ask, calls):
    server.reply_with("はい", GOOD)
    assert ask(judge, "丁寧ですか") == "はい"
    assert ask(judge, "Judge.", Verdicts) == Verdicts(**GOOD)
    name, price = NAME_AND_PRICE[provider]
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


@pytest.mark.parametrize("provider", ALL_BUT_OLLAMA)  # which has no filter
@pytest.mark.parametrize("schema", [None, Verdicts])
def test_blocked_reply_is_an_error_and_is_not_asked_for_again(server, judge, schema):
    server.reply_with(Reply(GOOD, "filtered"))
    with pytest.raises(JudgeError, match=r"blocked|refused"):
        judge.generate("Judge.", schema)
    assert len(server.requests) == 1


@pytest.mark.parametrize("provider", matrix("google_ai", "vertex_ai", "legacy_vertex_ai"))
def test_blocked_prompt_names_the_safety_settings(server, judge):
    server.reply_with(Reply(end="prompt blocked"))
    with pytest.raises(JudgeError, match=r"blocked.*safety_settings"):
        judge.generate("Judge.", Verdicts)


def test_refusal_is_an_error():
    refusal = AIMessage("yes", additional_kwargs={"refusal": "I cannot help."})
    with pytest.raises(JudgeError, match=r"refused \(I cannot help"):
        LangChainModel(FakeMessagesListChatModel(responses=[refusal])).generate("Judge.")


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


def test_model_with_no_structured_output_is_told_the_schema(calls):
    judge = LangChainModel(FakeListChatModel(responses=['{"verdicts": [true]}']))
    assert judge.generate("Judge.", Verdicts).verdicts == [True]
    [call] = calls
    assert '"verdicts"' in call.prompt and (call.input_tokens, call.cost) == (None, None)


@pytest.mark.parametrize(
    ("method", "key"), [("function_calling", "tools"), ("json_mode", "response_format"), ("prompt", "messages")]
)
def test_method_chooses_how_the_schema_travels(server, client, method, key):
    assert LangChainModel(client("openai"), method=method).generate("Judge.", Verdicts).verdicts == [True, True]
    assert {"tools", "response_format", "messages"} & set(server.requests[0].body) == {key, "messages"}


def test_models_prefix_is_no_part_of_the_name(client):
    assert LangChainModel(client("google_ai", model="models/gemini-2.5-flash")).name == "gemini-2.5-flash"


@pytest.mark.parametrize("provider", matrix("google_ai", "openai", "anthropic", "ollama", "bedrock"))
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


def test_image_is_attached_in_place(server, judge, ask):
    ask(judge, f"Before {image()} after")
    [request] = server.requests
    assert request.prompt.split() == ["Before", "after"] and PIXEL in str(request.attachments)


@pytest.mark.parametrize("provider", ALL_BUT_OLLAMA)  # which takes only images
def test_pdf_is_attached(server, judge, provider, tmp_path):
    if provider == "bedrock_invoke" and is_older("langchain-aws", "1.10.6"):
        pytest.skip("this ChatBedrock refuses files")
    (tmp_path / "規約.pdf").write_bytes(b"%PDF-1")
    judge.generate(f"Judge {image()} by {MLLMImage(url=str(tmp_path / '規約.pdf'))}")
    assert "JVBERi0x" in str(server.requests[0].attachments[1])


@pytest.mark.parametrize("provider", matrix("google_ai", "openai"))
@pytest.mark.parametrize(("mime_type", "sent"), [("audio/mpeg", "mp3"), ("audio/x-wav", "wav"), ("audio/wave", "wav")])
def test_audio_is_sent_under_the_name_that_providers_know(server, judge, mime_type, sent):
    judge.generate("Judge.", audio=[Audio.from_bytes(b"sound", mime_type)])
    assert re.search(rf"['/]{sent}'", str(server.requests[0].attachments))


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


@pytest.mark.parametrize("schema", [None, Verdicts])
def test_judge_is_no_step_of_the_chain_that_calls_it(client, schema):
    """DeepEval's CallbackHandler would make a span of it. The chat model's own callbacks still hear of it."""

    class Listener(BaseCallbackHandler):
        calls = 0

        def on_chat_model_start(self, *args, **kwargs):
            self.calls += 1

    own, chains = Listener(), Listener()
    judge = LangChainModel(client("openai", callbacks=[own]))
    step = RunnableLambda(lambda prompt: (judge.generate(prompt, schema), judge.model.invoke("The app's own.")))
    step.invoke("Judge.", {"callbacks": [chains]})
    assert (own.calls, chains.calls) == (2, 1)
