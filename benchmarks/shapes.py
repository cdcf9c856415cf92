"""The ways of using DeepEval that overhead.py times, in a process of their own.

Usage: shapes.py {layer,stock} [NAME...]. Prints JSON: for each shape, its calls and its least CPU seconds.
"""

import contextlib
import json
import sys
import time

IS_LAYER = sys.argv[1] == "layer"
if IS_LAYER:
    import deepeval_ext  # noqa: F401

import numpy  # noqa: E402
from deepeval import assert_test, evaluate  # noqa: E402
from deepeval.dataset import EvaluationDataset, Golden  # noqa: E402
from deepeval.evaluate.configs import AsyncConfig, CacheConfig  # noqa: E402
from deepeval.metrics import BaseConversationalMetric  # noqa: E402
from deepeval.test_case import ConversationalTestCase, LLMTestCase, Turn  # noqa: E402
from deepeval.tracing import observe  # noqa: E402
from workload import Has, Trivial, case, metrics  # noqa: E402

ROUNDS = 3
CACHE = CacheConfig(write_cache=IS_LAYER)  # the layer's default, against stock at its quickest
PAGE = (
    "Returns are accepted within 14 days: see https://example.com/help/returns-and-refunds. 返品は14日以内です。" * 480
)
ROWS = [{"id": number, "question": f"question {number}", "answer": "yes"} for number in range(20_000)]
MATRIX = numpy.random.default_rng(0).random((1000, 768))
SHAPES = {}


def shape(name, calls):
    return lambda function: SHAPES.setdefault(name, (calls, function))


class Holds(Trivial):
    def __init__(self, data):
        self.data = data


class Indexes(Trivial):
    def __init__(self, rows):
        self.by_id = {row["id"]: row for row in rows}


class Remembers(Trivial):
    def __init__(self):
        self.history = []

    def measure(self, test_case, *args, **kwargs):
        self.history.append({"output": test_case.actual_output})
        return super().measure(test_case)


class Replied(BaseConversationalMetric):
    threshold = 0.5
    a_measure, is_successful = Has.a_measure, Has.is_successful

    def measure(self, test_case, *args, **kwargs):
        self.score, self.success = 1.0, True


def batch(cases, used=metrics, run_async=True):
    evaluate(cases, used(), cache_config=CACHE, async_config=AsyncConfig(run_async=run_async))


def each(calls, action):
    one = case(0)
    for _ in range(calls):
        action(one)


shape("evaluate(), passing", 200)(lambda n: batch([case(i) for i in range(n)]))
shape("evaluate(), failing", 200)(lambda n: batch([case(i) for i in range(n)], lambda: metrics(failing=True)))
shape("evaluate(), sync, passing", 200)(lambda n: batch([case(i) for i in range(n)], run_async=False))
shape("evaluate(), sync, failing", 200)(lambda n: batch([case(i) for i in range(n)], lambda: metrics(True), False))
shape("evaluate() of one case", 20)(lambda n: each(n, lambda one: batch([one])))
shape("assert_test", 100)(lambda n: each(n, lambda one: assert_test(one, metrics())))
shape("assert_test, sync", 100)(lambda n: each(n, lambda one: assert_test(one, metrics(), run_async=False)))


@shape("traces of three spans", 100)
def traces(calls):
    search = observe(name="search")(lambda question: [question])
    write = observe(name="write", metrics=[Has("refund")])(lambda found: "a refund")
    agent = observe(name="agent", metrics=[Has("refund")])(lambda question: write(search(question)))
    for golden in EvaluationDataset([Golden(input=f"q{i}") for i in range(calls)]).evals_iterator(cache_config=CACHE):
        agent(golden.input)


@shape("conversations of ten turns", 200)
def conversations(calls):
    turns = [Turn(role=role, content=case(0).actual_output) for role in ("user", "assistant") * 5]
    batch([ConversationalTestCase(turns=turns) for _ in range(calls)], lambda: [Replied()])


@shape("two contexts of 50 kB", 100)
def long_contexts(calls):
    batch(
        [
            LLMTestCase(input="q", actual_output=case(i).actual_output, retrieval_context=[f"{i}{PAGE}", f"{PAGE}{i}"])
            for i in range(calls)
        ]
    )


@shape("metadata of 1,000 values", 100)
def large_metadata(calls):
    answer = case(0).actual_output
    batch(
        [LLMTestCase(input=f"q{i}", actual_output=answer, metadata={"rows": ROWS[i : i + 333]}) for i in range(calls)]
    )


for name, data in {
    "a 1,000×768 array": MATRIX,
    "1,000×768 lists": MATRIX.tolist(),
    "20,000 rows": ROWS,
    "5 MB of text": PAGE * 100,
}.items():
    shape(f"assert_test, metric given {name}", 50)(lambda n, d=data: each(n, lambda one: assert_test(one, [Holds(d)])))
shape("evaluate(), metric given 20,000 rows", 200)(lambda n: batch([case(i) for i in range(n)], lambda: [Holds(ROWS)]))
shape("measure()", 5000)(lambda n: each(n, Has("refund").measure))
shape("measure(), metric given 20,000 rows", 5000)(lambda n: each(n, Holds(ROWS).measure))
shape("measure(), metric that indexes 20,000 rows", 5000)(lambda n: each(n, Indexes(ROWS).measure))
shape("measure(), metric that keeps a history", 5000)(lambda n: each(n, Remembers().measure))
shape("building a metric given 100 rows", 2000)(lambda n: each(n, lambda _: Holds(ROWS[:100])))


def seconds(calls, function):
    with open("printed.txt", "w", encoding="utf-8") as printed, contextlib.redirect_stdout(printed):
        started = time.process_time()
        function(calls)
        return time.process_time() - started


wanted = {name: how for name, how in SHAPES.items() if not sys.argv[2:] or any(word in name for word in sys.argv[2:])}
print(json.dumps({name: (how[0], min(seconds(*how) for _ in range(ROUNDS))) for name, how in wanted.items()}))
