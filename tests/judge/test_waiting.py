"""A call that nobody waits for any more is not sent, and does not hold anything up."""

import asyncio
import threading

import pytest
from harness import Check, answers, results
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.rate_limiters import BaseRateLimiter
from providers import chat_model, matrix
from pydantic import BaseModel

from deepeval_ext import ContainsMetric, LangChainModel


class Found(BaseModel):
    found: bool


class Gate(BaseRateLimiter, BaseCallbackHandler):
    """A rate limiter that gives no turn until it is opened, and that hears when a call has ended."""

    def __init__(self):
        self.is_asked, self.is_open, self.call_ended = threading.Event(), threading.Event(), threading.Event()

    def acquire(self, *, blocking=True):
        self.is_asked.set()
        return self.is_open.wait(20 if blocking else 0)

    async def aacquire(self, *, blocking=True):
        raise NotImplementedError

    def on_llm_end(self, *args, **kwargs):
        self.call_ended.set()

    on_llm_error = on_llm_end


def judge_behind(gate, server, provider="openai"):
    return LangChainModel(chat_model(provider, server.url, rate_limiter=gate, callbacks=[gate]))


def cancel_at(gate, loop, call):
    task = loop.create_task(call)
    assert loop.run_until_complete(asyncio.to_thread(gate.is_asked.wait, 20))
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        loop.run_until_complete(task)


@pytest.mark.parametrize("provider", matrix("google_ai", "openai", "bedrock"))
@pytest.mark.parametrize("schema", [None, Found])
def test_call_that_is_cancelled_while_it_waits_for_the_rate_limiter_is_not_sent(server, provider, schema, loop):
    judge = judge_behind(gate := Gate(), server, provider)
    cancel_at(gate, loop, judge.a_generate("Cancelled.", schema))
    gate.is_open.set()
    assert gate.call_ended.wait(20)
    judge.generate("Next.", schema)
    assert [request.prompt for request in server.requests] == ["Next."]


class InAThread(Check):
    """How a metric with only a sync `measure` is kept from blocking a run."""

    def __init__(self, model):
        self.inner = ContainsMetric("a cat", model=model)

    def holds(self, test_case):
        return self.inner.measure(test_case)

    async def a_measure(self, test_case, *args, **kwargs):
        return await asyncio.to_thread(self.measure, test_case)


@pytest.mark.parametrize(("run_async", "in_a_thread"), [(True, False), (False, False), (True, True)])
def test_call_whose_case_timed_out_is_not_sent(server, monkeypatch, run_async, in_a_thread):
    monkeypatch.setenv("DEEPEVAL_PER_TASK_TIMEOUT_SECONDS_OVERRIDE", "0.5")
    judge = judge_behind(gate := Gate(), server)
    metric = InAThread(judge) if in_a_thread else ContainsMetric("a cat", model=judge)
    [result] = results(answers("a cat"), [metric], run_async=run_async, ignore_errors=True)
    gate.is_open.set()
    assert not gate.is_asked.is_set() or gate.call_ended.wait(20)  # a slow machine may time out sooner
    assert result.error and result.score is None and not server.requests


@pytest.mark.ci_only
def test_hung_call_does_not_hold_up_exit(sandbox):
    sandbox.python("""
        import asyncio, threading
        import nest_asyncio
        from deepeval_ext import LangChainModel
        from providers import StandIn, chat_model

        arrived = threading.Event()
        server = StandIn(lambda request: (arrived.set(), threading.Event().wait()))
        judge = LangChainModel(chat_model("openai", server.url))

        async def give_up():
            call = asyncio.ensure_future(judge.a_generate("Judge."))
            await asyncio.to_thread(arrived.wait)
            call.cancel()

        nest_asyncio.apply()
        asyncio.run(give_up())
    """)
