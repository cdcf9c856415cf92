"""LangChainModel's time per call, as a ratio to calling the same client directly in the same run.

The server is on loopback, in a process of its own, and answers at once, so no provider's latency hides the adapter.
"""

import asyncio
import multiprocessing
import os
import statistics
import sys
import time
from pathlib import Path

from pydantic import BaseModel

os.environ["DEEPEVAL_TELEMETRY_OPT_OUT"] = "YES"
sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))

from providers import StandIn, chat_model

PAIRS, WARM_UP = 400, 20
PROMPT = "Is each of these statements relevant to the question? " * 40


class Verdict(BaseModel):
    verdict: str
    reason: str


class Verdicts(BaseModel):
    verdicts: list[Verdict]


EXPECTED = Verdicts(verdicts=[Verdict(verdict="yes", reason="yes")] * 2)


def serve(address):
    address.send(StandIn().url)
    address.recv()


async def medians(direct, adapted, expected):
    """Seconds per call of each. They take turns to go first, so that the machine's load falls on both alike."""
    times = {direct: [], adapted: []}
    for pair in range(WARM_UP + PAIRS):
        for call in (direct, adapted) if pair % 2 else (adapted, direct):
            start = time.perf_counter()
            reply = call()
            reply = await reply if asyncio.iscoroutine(reply) else reply
            times[call].append(time.perf_counter() - start)
            if getattr(reply, "text", reply) != expected:
                sys.exit(f"wrong result: {reply!r}")
    return [statistics.median(taken[WARM_UP:]) for taken in times.values()]


async def compare(provider, url):
    from deepeval_ext import LangChainModel
    from deepeval_ext.live.measuring.judges import fresh_calls

    client = chat_model(provider, url)
    structured, judge = client.with_structured_output(Verdicts), LangChainModel(client)
    ways = {
        "schema, sync": (lambda: structured.invoke(PROMPT), lambda: judge.generate(PROMPT, Verdicts), EXPECTED),
        "schema, async": (lambda: structured.ainvoke(PROMPT), lambda: judge.a_generate(PROMPT, Verdicts), EXPECTED),
        "text, sync": (lambda: client.invoke(PROMPT), lambda: judge.generate(PROMPT), "yes"),
        "text, async": (lambda: client.ainvoke(PROMPT), lambda: judge.a_generate(PROMPT), "yes"),
    }
    with fresh_calls() as caller:  # not around the timed calls, where it would count the direct ones too
        judge.generate(PROMPT)
    if [call.input_tokens for call in caller.calls] != [100]:
        sys.exit(f"wrong result: {provider}'s call was not counted")
    for way, calls in ways.items():
        direct, adapted = await medians(*calls)
        print(f"{provider:10} {way:14} {direct * 1000:6.2f} ms {adapted * 1000:6.2f} ms {adapted / direct:6.2f}")


async def main(url):
    print(f"{'client':10} {'call':14} {'direct':>9} {'adapter':>9} {'ratio':>6}")
    for provider in ("google_ai", "openai", "anthropic", "ollama", "bedrock"):
        await compare(provider, url)


if __name__ == "__main__":
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(theirs,), daemon=True).start()
    asyncio.run(main(ours.recv()))
