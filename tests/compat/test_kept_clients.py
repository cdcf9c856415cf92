"""DeepEval's own model classes keep their clients, for as long as that is right."""

import asyncio
import gc
import os
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
from deepeval import models
from providers import API_KEY, StandIn
from switches import needs, off_and_on

from deepeval_ext.patches.speed import kept_clients

pytestmark = needs("kept_clients")
OpenAIModel = vars(models).get("OpenAIModel") or vars(models).get("GPTModel")
KEY = {"api_key": API_KEY}
MODELS = {
    "openai": ("openai", lambda url: OpenAIModel("gpt-4o-mini", base_url=f"{url}/v1", **KEY)),
    "local": ("openai", lambda url: models.LocalModel("mine", base_url=f"{url}/v1", **KEY)),
    "anthropic": ("anthropic", lambda url: models.AnthropicModel("claude-sonnet-4-5", base_url=url, **KEY)),
    "ollama": ("ollama", lambda url: models.OllamaModel("qwen3", base_url=url)),
    "gemini": (
        "google.genai",
        lambda url: models.GeminiModel("gemini-2.5-flash", use_vertexai=False, http_options={"base_url": url}, **KEY),
    ),
}


@pytest.fixture
def server():
    with StandIn() as server:
        yield server


def build(name, server):
    sdk, model = MODELS[name]
    pytest.importorskip(sdk)
    return model(server.url)


def run(work):
    """On a loop of its own, which is shut down as `asyncio.run` would. That may have been patched for notebooks."""
    loop = asyncio.new_event_loop()
    try:
        return loop.run_until_complete(work)
    finally:
        loop.run_until_complete(loop.shutdown_asyncgens())
        loop.close()


async def ask_thrice(model):
    return [(await model.a_generate("Judge."))[0] for _ in range(3)]


@off_and_on("kept_clients", stock=3, ours=1)
def test_requests_share_a_connection(server, layer, expected):
    with layer():
        run(ask_thrice(build("openai", server)))
    assert server.connections == expected


@pytest.mark.parametrize("name", MODELS)
def test_each_loop_and_sync_code_have_a_client_of_their_own(server, name):
    model = build(name, server)
    replies = [*run(ask_thrice(model)), *run(ask_thrice(model)), *(model.generate("Judge.")[0] for _ in range(3))]
    assert (replies, server.connections) == (["yes"] * 9, 3)


def test_equal_models_share_a_client_which_is_closed_with_its_loop(server):
    async def ask_three_models():
        for _ in range(3):
            await build("openai", server).a_generate("Judge.")
        return kept_clients._kept[os.getpid(), asyncio.get_running_loop()]

    [kept] = run(ask_three_models())
    assert (server.connections, kept.client.is_closed()) == (1, True)


def test_a_loop_that_its_thread_leaves_open_is_not_held(server):
    model, loops = build("openai", server), weakref.WeakSet()

    def ask():
        loops.add(loop := asyncio.new_event_loop())
        loop.run_until_complete(model.a_generate("Judge."))

    with ThreadPoolExecutor() as pool:
        pool.submit(ask).result()
    gc.collect()
    assert (len(server.requests), len(loops)) == (1, 0)


def test_an_edit_the_environment_and_a_mock_each_take_effect(server, monkeypatch):
    model = build("openai", server)
    model.generate("First.")
    with StandIn() as other:
        model.base_url = f"{other.url}/v1"
        model.generate("Edited.")
    model.base_url = f"{server.url}/v1"
    model.kwargs["default_headers"] = {"x-team": "a"}
    model.generate("Edited in place.")
    monkeypatch.setenv("OPENAI_ORG_ID", "another")
    model.generate("In another environment.")
    with mock.patch.object(sys.modules[OpenAIModel.__module__], "OpenAI") as sdk:
        sdk.return_value.chat.completions.create.side_effect = KeyError("mocked")
        with pytest.raises(KeyError, match="mocked"):
            model.generate("Mocked.")
    with mock.patch("openai.OpenAI.chat") as chat:
        chat.completions.create.side_effect = KeyError("partly mocked")
        with pytest.raises(KeyError, match="partly mocked"):
            model.generate("Mocked.")
    model.generate("Real again.")
    assert (len(other.requests), len(server.requests), server.connections) == (1, 4, 3)


def test_a_client_that_the_user_loads_is_theirs_to_close(server):
    model = build("openai", server)
    model.generate("Judge.")
    model.load_model().close()
    assert model.generate("Judge.")[0] == "yes"


@pytest.mark.ci_only
def test_nothing_is_left_open_at_exit(sandbox, server):
    script = f"""
        import deepeval_ext
        from deepeval import models
        from harness import answers, evaluate

        kind = vars(models).get("OpenAIModel") or models.GPTModel
        model = kind("gpt-4o-mini", api_key="k", base_url="{server.url}/v1")
        evaluate(answers("a", "b"), [deepeval_ext.ContainsMetric("x", model=model)])
    """
    output = sandbox.python(script, PYTHONWARNINGS="always::ResourceWarning")
    assert [line for line in output.splitlines() if "raddr" in line or "never retrieved" in line] == []
