"""The calls of judged_suite.py's three metrics, in their order, made from pydantic-evals with OpenAI's own client."""

import asyncio
import os
import time

from openai import AsyncOpenAI
from pydantic import BaseModel
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator

CLIENT = AsyncOpenAI(api_key="stand-in", base_url=f"{os.environ['JUDGE_URL']}/v1")
INSTRUCTIONS = "Judge this answer. " * 100


class Finding(BaseModel):
    reason: str


async def ask(about):
    messages = [{"role": "user", "content": INSTRUCTIONS + about}]
    completion = await CLIENT.chat.completions.parse(model="gpt-4o-mini", messages=messages, response_format=Finding)
    return completion.choices[0].message.parsed.reason


class Faithfulness(Evaluator):
    async def evaluate(self, ctx):
        truths, claims = await asyncio.gather(ask(ctx.inputs), ask(ctx.output))
        return bool(await ask(await ask(truths + claims)))


class AnswerRelevancy(Evaluator):
    async def evaluate(self, ctx):
        return bool(await ask(await ask(await ask(ctx.output))))


class Tone(Evaluator):
    async def evaluate(self, ctx):
        return bool(await ask(ctx.output))


async def app(question):
    return f"{question} Yes, within 14 days."


cases = [Case(inputs=f"Can I return order {number}?") for number in range(int(os.environ["CASES"]))]
dataset = Dataset(name="returns", cases=cases, evaluators=[Faithfulness(), AnswerRelevancy(), Tone()])
started = time.perf_counter()
report = dataset.evaluate_sync(app, max_concurrency=int(os.environ["AT_ONCE"]))
report.print()
passed = sum(
    len(case.assertions) == 3 and all(each.value for each in case.assertions.values()) for case in report.cases
)
print(f"\n{passed} passed in {time.perf_counter() - started:.3f}s")
