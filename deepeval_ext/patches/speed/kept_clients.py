"""DeepEval's own model classes build a client, a TLS context and a connection for every request.

That takes longer than all else in a call, and holds up the event loop. Here one client is kept for each event loop and
set of settings, until the loop or the process ends. Models with equal settings share it, since many suites build a
model in every test, and a client for each would use up the process's files.

An edit to the model or to the SDK's environment variables, or a mock of the SDK, takes effect at the next request.
A loop in a thread of the user's keeps no client.
`AmazonBedrockModel` keeps no client, since one would let only ten requests through at once.
"""

import asyncio
import atexit
import os
import threading
from collections.abc import AsyncGenerator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from types import SimpleNamespace
from typing import Any

from deepeval_ext.live.context import judge_call
from deepeval_ext.live.measuring.own_models import BASES, own_classes
from deepeval_ext.metrics.objects import clone
from deepeval_ext.patching import Call, Patch, Symbol, wrap
from deepeval_ext.threads import ThreadWithLastingLoop, closing_with_the_loop, running_loop

_SDKS = ("anthropic.", "google.genai.", "ollama.", "openai.", "xai_sdk.")
_THEIR_VARIABLES = ("ANTHROPIC_", "AZURE_", "GEMINI_", "GOOGLE_", "OLLAMA_", "OPENAI_", "SSL_", "XAI_")
_MOST_PER_LOOP = 16
"""A timeout that shrinks with a case's deadline makes new settings for every request."""


@dataclass
class _KeptClient:
    settings: list[Any]
    client: Any
    closer: AsyncGenerator[None, None] | None


_kept: dict[tuple[int, asyncio.AbstractEventLoop | None], list[_KeptClient]] = {}
"""By process and loop. A forked process must not write to its parent's connections."""


def _build_client(call: Call) -> Any:
    if not ((caller := judge_call.get()) and caller.judge):  # the user's code asks, and may close what it gets
        return call.proceed()
    loop, thread = running_loop(), threading.current_thread()
    if loop and not (thread is threading.main_thread() or isinstance(thread, ThreadWithLastingLoop)):
        return call.proceed()  # the loop may be left open when its thread ends, as that of each case in a sync run is
    settings, clients = _settings(call), _kept.setdefault((os.getpid(), loop), [])
    if same := next((kept for kept in clients if kept.settings == settings), None):
        return same.client
    client = call.proceed()
    if f"{type(client).__module__}.".startswith(_SDKS) and len(clients) < _MOST_PER_LOOP:  # so no mock is kept
        _skip_the_beta_import(client)
        clients.append(_KeptClient(settings, client, closing_with_the_loop(partial(_close, client)) if loop else None))
    for process, other_loop in list(_kept):
        if other_loop and other_loop.is_closed():
            _kept.pop((process, other_loop), None)
    return client


def _settings(call: Call) -> list[Any]:
    """All that the client is built from, its class included."""
    model = call.instance
    variables = [name for name in os.environ if name.startswith(_THEIR_VARIABLES) or name.upper().endswith("_PROXY")]
    return [
        type(model),
        [(sdk, dict(vars(sdk))) for sdk in call.args],
        getattr(vars(model).get("_module"), "Client", None),
        clone(vars(model) | {"model": None}),  # which is a client that the constructor built
        model._client_kwargs() if hasattr(model, "_client_kwargs") else None,
        {name: os.environ.get(name) for name in variables},
    ]


def _skip_the_beta_import(client: Any) -> None:
    """DeepEval uses OpenAI's `beta.chat`, now another name for `chat`. All of `beta` takes a second to load."""
    is_unmocked = isinstance(getattr(type(client), "beta", None), cached_property)
    if type(client).__module__ == "openai" and is_unmocked and hasattr(client.chat.completions, "parse"):
        client.beta = SimpleNamespace(chat=client.chat)


async def _close(client: Any) -> None:
    close = client.aio.aclose if hasattr(client, "aio") else getattr(client, "close", None)
    if close and asyncio.iscoroutine(closing := close()):
        await closing


@atexit.register
def _close_the_rest() -> None:
    """DeepEval never shuts its own loop down."""
    for (process, loop), clients in list(_kept.items()):
        if process == os.getpid() and loop and not (loop.is_closed() or loop.is_running()):
            for closer in filter(None, (kept.closer for kept in clients)):
                loop.run_until_complete(closer.aclose())


def _setup(undo: ExitStack) -> None:
    undo.callback(_kept.clear)
    for cls in own_classes():
        if "_build_client" in vars(cls):
            wrap(undo, cls, "_build_client", _build_client)


PATCH = Patch(
    name="kept_clients",
    purpose="DeepEval's own model classes keep their clients and connections",
    uses=(*BASES, Symbol("GeminiModel._build_client", "models"), Symbol("AnthropicModel._build_client", "models")),
    setup=_setup,
    needs=("judge_calls",),
    since="3.9.7",
)
