"""What is, and is not, in the key of a LangChainModel's reply."""

import base64

import pytest
from asking import Asks
from deepeval.metrics import TurnRelevancyMetric
from deepeval.test_case import ConversationalTestCase, MLLMImage, Turn
from harness import answers, results
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.rate_limiters import InMemoryRateLimiter
from providers import Reply, StandIn, chat_model

from deepeval_ext import ContainsMetric, LangChainModel


@pytest.fixture
def sent(server):
    """How many requests a cached run makes."""

    def run(metric, cases=None):
        before = len(server.requests)
        results(cases or answers("a cat"), [metric], use_cache=True, ignore_errors=True)
        return len(server.requests) - before

    return run


def test_sampling_settings_are_in_the_key_and_delivery_is_not(server, provider, sent):
    def contains(**settings):
        return ContainsMetric("a cat", model=LangChainModel(chat_model(provider, server.url, **settings)))

    delivery = {"rate_limiter": InMemoryRateLimiter(requests_per_second=1e6), "callbacks": [BaseCallbackHandler()]}
    used = contains()
    assert [sent(used), sent(used), sent(contains(**delivery)), sent(contains(temperature=0.3))] == [1, 0, 0, 1]


def test_the_endpoint_model_and_language_are_in_the_key_and_credentials_are_not(server, sent):
    def asks(url=server.url, language=None, **settings):
        return Asks(LangChainModel(chat_model("google_ai", url, **settings), language=language))

    assert [sent(asks()), sent(asks(api_key="another", timeout=30, max_retries=1))] == [1, 0]
    assert [sent(asks(model="gemini-2.5-pro")), sent(asks(language="ja"))] == [1, 1]
    with StandIn() as other:
        sent(asks(other.url))
    assert len(other.requests) == 1


def test_an_image_counts_by_its_content(gemini, sent):
    def shows(data):
        return Asks(gemini, f"Is {MLLMImage(dataBase64=base64.b64encode(data).decode(), mimeType='image/png')} a cat?")

    assert [sent(shows(b"one")), sent(shows(b"one")), sent(shows(b"two"))] == [1, 0, 1]


def test_a_conversation_is_replayed(gemini, sent):
    def chat():
        return [ConversationalTestCase(turns=[Turn(role="user", content="When?"), Turn(role="assistant", content="9")])]

    assert [sent(TurnRelevancyMetric(model=gemini), chat()) for _ in range(2)] == [2, 0]


def test_only_the_usable_reply_is_kept(server, gemini, sent):
    metric = ContainsMetric("a cat", model=gemini)
    usable = server.answer
    server.reply_with(Reply('{"quote": "a', end="cut off"))
    assert sent(metric) == 1
    server.answer = lambda request: usable(request) if "Attempt 1 failed" in request.prompt else "no JSON"
    assert [sent(metric), sent(metric)] == [2, 0]


@pytest.mark.ci_only
def test_the_next_process_replays_every_clients_requests(server, sandbox):
    script = f"""
        from deepeval_ext import ContainsMetric, LangChainModel
        from harness import answers, scores
        from providers import PROVIDERS, chat_model

        judges = [LangChainModel(chat_model(provider, "{server.url}")) for provider in PROVIDERS]
        scores(answers("a cat"), [ContainsMetric("x", model=judge) for judge in judges], use_cache=True)
    """
    assert "10 sent" in sandbox.python(script)
    assert "0 sent ($0), 10 replayed" in sandbox.python(script)
