"""One request of a `LangChainModel`: within its `max_concurrency`, and counted even if the HTTP hooks miss it."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables.config import var_child_runnable_config

from deepeval_ext.calls import budget
from deepeval_ext.calls.caller import Caller
from deepeval_ext.calls.pricing import Usage, price_of
from deepeval_ext.calls.tally import JudgeCall
from deepeval_ext.calls.waiting import Waiter
from deepeval_ext.errors import JudgeError
from deepeval_ext.judge.binding import Client
from deepeval_ext.judge.content import message_content
from deepeval_ext.judge.provider import Provider
from deepeval_ext.judge.replies import as_streamed, message_in, text_of
from deepeval_ext.notices import warn_once
from deepeval_ext.patching import is_applied
from deepeval_ext.threads import run_coroutine_inline

_semaphores: dict[tuple[int, str, int], threading.Semaphore] = {}
"""Judges on one account and model share a limit, though each test builds its own."""


@dataclass
class Delivery:
    provider: Provider
    model: str
    max_concurrency: int | None

    def deliver(self, caller: Caller, client: Client, prompt: str, audio: Sequence[Any]) -> AIMessage:
        """The last of the caller's `calls` is then this one."""
        __tracebackhide__ = True
        with ExitStack() as held:
            run_coroutine_inline(self._wait_for_its_turn(caller, prompt, held))
            calls_before = len(caller.calls)
            try:
                message = copy_context().run(_send, client, HumanMessage(message_content(prompt, audio)))
            except JudgeError:
                raise
            except Exception as error:  # whether to try the transport again was the client's decision
                if not (unusable := message_in(error)):
                    problem = f"{type(error).__name__}: {error}"
                    if len(caller.calls) == calls_before:
                        caller.add(JudgeCall(self.model, prompt, problem=problem))
                    if isinstance(error, TypeError | AttributeError):  # which DeepEval would swallow
                        raise JudgeError(f"The request to {self.model} failed with {problem}") from error
                    raise
                message = unusable
            if len(caller.calls) == calls_before:
                self._count_unseen(caller, prompt, message)
            return message

    @property
    def _is_watched(self) -> bool:
        return self.provider.is_on_http and is_applied("judge_calls")

    async def _wait_for_its_turn(self, caller: Caller, prompt: str, held: ExitStack) -> None:
        waiter = Waiter(caller, is_async=False)
        if most := self.max_concurrency:
            semaphore = _semaphores.setdefault((self.provider.account, self.model, most), threading.Semaphore(most))
            await waiter.for_others(lambda: semaphore.acquire(timeout=0.1))
            held.callback(semaphore.release)
        if not self._is_watched and budget.limit() is not None:
            caller.has_reserved_budget = True
            await waiter.for_budget(held, self.model, len(prompt), self._price(Usage(1, 1)) is not None)
        caller.raise_if_abandoned()

    def _count_unseen(self, caller: Caller, prompt: str, message: AIMessage) -> None:
        reported: Mapping[str, Any] = message.usage_metadata or {}
        caller.add(call := JudgeCall(self.model, prompt, text_of(message)))
        if reported.get("total_cost") == 0:  # how LangChain marks a hit in its own cache
            call.input_tokens, call.output_tokens, call.cost = 0, 0, 0.0
            return
        if caller.replay or budget.limit() is not None:
            warn_once(
                f"The layer cannot see the requests of {self.model}, as with gRPC, a mock or a model in the process. "
                "It is asked every time, unless its metric has a cache_key"
            )
        if self._is_watched:  # so a mock answered, which costs nothing
            return
        if reported:
            # Thinking is billed as output, but ChatVertexAI counts it only in the total.
            call.input_tokens = sent = reported["input_tokens"]
            call.output_tokens = written = max(reported["output_tokens"], reported["total_tokens"] - sent)
            cached = reported.get("input_token_details", {}).get("cache_read") or 0
            call.cost = self._price(Usage(sent, written, {"cache_read_tokens": cached}))
        caller.bill(call, len(prompt))

    def _price(self, usage: Usage) -> float | None:
        usage.terms["service_tier"] = self.provider.tier
        return price_of(usage, self.provider.vendor, self.model)


def _send(client: Client, prompt: HumanMessage) -> AIMessage:
    # A judge is no step of the chain or graph that it is called in, whose callbacks would trace and stream it.
    var_child_runnable_config.set(None)
    stream = _Stream()
    message: AIMessage = client.invoke([prompt], {"callbacks": [stream]})
    # A stream that comes back from LangChain's cache has no chunks.
    if stream.has_begun or getattr(client, "streaming", None) is True:
        return as_streamed(message, stream.tool_arguments)
    return message


class _Stream(BaseCallbackHandler):
    """What a streamed reply held before LangChain put it together."""

    has_begun = False
    tool_arguments = ""

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **kwargs: Any) -> None:
        self.has_begun = True
        for call in getattr(getattr(chunk, "message", None), "tool_call_chunks", ()):
            self.tool_arguments += call["args"] or ""
