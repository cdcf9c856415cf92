"""The RAG suite of edit_loop.py. pytest collects it as tests; as a script it is one `evaluate()`."""

import os
import sys
import time

EDIT = os.environ["EDIT"]
if os.environ["SIDE"] == "layer":
    import deepeval_ext  # noqa: F401

import pytest  # noqa: E402
from deepeval import assert_test, evaluate, metrics  # noqa: E402
from deepeval.evaluate.configs import CacheConfig  # noqa: E402
from deepeval.models import OpenAIModel  # noqa: E402
from deepeval.test_case import LLMTestCase, SingleTurnParams  # noqa: E402

CASES = 12
JUDGE = OpenAIModel(model="gpt-4o-mini", api_key="stand-in", base_url=f"{os.environ['JUDGE_URL']}/v1")


def case(number):
    days = 30 if EDIT == "case" and number == 0 else 14
    return LLMTestCase(
        input=f"Can I return order {number}?",
        actual_output=f"Order {number} can be returned within {days} days.",
        retrieval_context=[f"Order {number} falls under the policy of 14 days."],
    )


def suite():
    settings = {"model": JUDGE, "threshold": 0.6 if EDIT == "threshold" else 0.5}
    params = [SingleTurnParams.ACTUAL_OUTPUT]
    return [
        metrics.FaithfulnessMetric(**settings),
        metrics.AnswerRelevancyMetric(**settings),
        metrics.GEval(name="Tone", criteria="Is it polite?", evaluation_params=params, **settings),
        *([metrics.ContextualRelevancyMetric(**settings)] if EDIT == "metric" else []),
    ]


@pytest.mark.parametrize("number", range(CASES))
def test_answer(number):
    assert_test(case(number), suite())


if __name__ == "__main__":
    started = time.perf_counter()
    evaluate([case(number) for number in range(CASES)], suite(), cache_config=CacheConfig(use_cache=True))
    print(f"\n{time.perf_counter() - started}", file=sys.stderr)
