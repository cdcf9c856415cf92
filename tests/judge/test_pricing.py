"""Tokens and cost: the listed price of whoever served the call, or none."""

import json

import pytest
from langchain_core.caches import InMemoryCache
from langchain_core.language_models import FakeListChatModel
from providers import Reply, chat_model, from_release, matrix

from deepeval_ext import LangChainModel
from deepeval_ext.calls import bodies
from deepeval_ext.calls.apis import model_request
from deepeval_ext.calls.pricing import Usage, price_of, usage_in, vendor_at


@pytest.fixture
def cost_on(client, calls):
    def cost_on(provider, **settings):
        LangChainModel(client(provider, **settings)).generate("Judge.")
        assert (calls[-1].input_tokens, calls[-1].output_tokens) == (100, 10)
        return calls[-1].cost

    return cost_on


def test_unknown_price_is_absent(cost_on):
    assert cost_on("openai", model="in-house-7b") is None


@pytest.mark.parametrize("provider", matrix("google_ai", "legacy_vertex_ai"))
def test_thinking_is_counted_and_priced(server, judge, calls):
    server.reply_with(Reply("yes", thinking_tokens=90))
    judge.generate("Judge.")
    assert (calls[0].output_tokens, calls[0].cost) == (100, 280e-6)


@pytest.mark.parametrize("provider", matrix("openai", "anthropic"))
def test_another_server_does_not_get_the_prices_of_the_api_that_it_speaks(cost_on, provider):
    assert cost_on(provider, metadata=None) is None
    assert cost_on(provider, metadata={"ls_provider": provider}) > 0


def test_endpoint_from_the_environment_counts_too(server, monkeypatch, calls):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    LangChainModel(chat_model("openai", server.url, base_url=None, metadata=None)).generate("Judge.")
    assert (calls[0].input_tokens, calls[0].cost) == (100, None)


@pytest.mark.parametrize(
    ("endpoint", "model", "price"),
    [
        ("https://api.openai.com/v1/", "gpt-4o-mini", 21e-6),
        ("https://jp.api.openai.com/v1/", "gpt-4o-mini", 21e-6),
        ("https://generativelanguage.googleapis.com/v1beta/openai/", "gemini-2.5-flash", 55e-6),
        ("https://api.deepseek.com/v1/", "gpt-4o-mini", None),
    ],
)
def test_known_endpoint_has_its_owners_prices(endpoint, model, price):
    """With no client, for none may be pointed at these."""
    assert price_of(Usage(100, 10), vendor_at(endpoint), model) == price


@pytest.mark.parametrize(("lifetime", "per_million"), [("5m", 3.75), ("1h", 6)])
def test_writing_to_claudes_prompt_cache_is_priced(lifetime, per_million):
    request = model_request("http://127.0.0.1/v1/messages", {}, '{"model": "claude-sonnet-4-5", "messages": []}')
    written = {"cache_creation_input_tokens": 100, "cache_creation": {f"ephemeral_{lifetime}_input_tokens": 100}}
    reply = bodies.Reply(200, {}, json.dumps({"usage": {"input_tokens": 0, "output_tokens": 10} | written}).encode())
    cost = price_of(usage_in(request, reply), "anthropic", request.model)
    assert cost == pytest.approx((100 * per_million + 10 * 15) / 1e6)


@pytest.mark.parametrize("provider", matrix("openai", "openai_responses"))
@pytest.mark.parametrize(("tier", "factor"), [("default", 1), ("flex", 0.5), ("priority", 2)])
def test_service_tier_has_its_own_prices(server, cost_on, provider, tier, factor):
    server.reply_with(Reply("yes", cached_tokens=80))
    standard = (20 * 1.25 + 80 * 0.125 + 10 * 10) / 1e6
    assert cost_on(provider, model="gpt-5", service_tier=tier) == pytest.approx(standard * factor, rel=0.01)


def test_vertex_ai_tier_is_read_from_its_header(cost_on):
    flex = {"additional_headers": {"X-Vertex-AI-LLM-Shared-Request-Type": "flex"}}
    assert cost_on("vertex_ai", **flex) != cost_on("vertex_ai")


def test_claudes_fast_mode_does_not_get_the_standard_prices(cost_on):
    fast = {"betas": ["fast-mode-2026-02-01"], "model_kwargs": {"speed": "fast"}}
    assert cost_on("anthropic", model="claude-opus-4-6", **fast) != cost_on("anthropic", model="claude-opus-4-6")


@pytest.mark.parametrize("provider", matrix("openai", "azure", "bedrock", "bedrock_invoke"))
@from_release("langchain-aws", "1.9.1")
def test_tier_with_no_listed_price_has_no_cost(cost_on, provider):
    assert cost_on(provider, service_tier="flex") is None


@pytest.mark.parametrize("provider", matrix("google_ai", "openai", "ollama"))
def test_hit_in_langchains_cache_is_free(server, client, provider, calls):
    judge = LangChainModel(client(provider, cache=InMemoryCache()))
    assert [judge.generate("Judge.") for _ in range(2)] == ["yes", "yes"] and len(server.requests) == 1
    assert calls[0].input_tokens == 100
    assert (calls[1].input_tokens, calls[1].output_tokens, calls[1].cost) == (0, 0, 0)


def test_hit_in_langchains_cache_needs_no_token_counts(calls):
    judge = LangChainModel(FakeListChatModel(responses=["yes", "no"], cache=InMemoryCache()))
    assert [judge.generate("Judge.") for _ in range(2)] == ["yes", "yes"]
    assert [call.cost for call in calls] == [None, 0]
