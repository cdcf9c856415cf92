"""The RAG suite of edit_loop.py, as tests with the edit in `EDIT`, or as a script with one `evaluate()` an edit."""

import os
import shutil
import sys
import time
from pathlib import Path

if os.environ["SIDE"] == "layer":
    import deepeval_ext  # noqa: F401

import pytest
from deepeval import assert_test, evaluate, metrics
from deepeval.evaluate.configs import CacheConfig
from deepeval.models import OpenAIModel
from deepeval.test_case import LLMTestCase, SingleTurnParams

CASES = 12
JUDGE = OpenAIModel(model="gpt-4o-mini", api_key="stand-in", base_url=f"{os.environ['JUDGE_URL']}/v1")


def case(number, edit):
    days = 30 if edit == "case" and number == 0 else 14
    return LLMTestCase(
        input=f"Can I return order {number}?",
        actual_output=f"Order {number} can be returned within {days} days.",
        retrieval_context=[f"Order {number} falls under the policy of 14 days."],
    )


def suite(edit):
    settings = {"model": JUDGE, "threshold": 0.6 if edit == "threshold" else 0.5}
    params = [SingleTurnParams.ACTUAL_OUTPUT]
    return [
        metrics.FaithfulnessMetric(**settings),
        metrics.AnswerRelevancyMetric(**settings),
        metrics.GEval(name="Tone", criteria="Is it polite?", evaluation_params=params, **settings),
        *([metrics.ContextualRelevancyMetric(**settings)] if edit == "metric" else []),
    ]


@pytest.mark.parametrize("number", range(CASES))
def test_answer(number):
    assert_test(case(number, os.environ["EDIT"]), suite(os.environ["EDIT"]))


if __name__ == "__main__":
    from deepeval.test_run.cache import TestRunCacheManager, global_test_run_cache_manager

    cold = Path.cwd()
    for edit in map(str.strip, sys.stdin):
        os.chdir(cold if edit == "cold" else shutil.copytree(cold, cold.with_name(edit)))
        vars(global_test_run_cache_manager).update(vars(TestRunCacheManager()))  # stock also keeps its cache in memory
        cases, started = [case(number, edit) for number in range(CASES)], time.perf_counter()
        found = evaluate(cases, suite(edit), cache_config=CacheConfig(use_cache=True)).test_results
        passed = sum(result.success for result in found)
        print(f"\n{passed} passed in {time.perf_counter() - started:.3f}s", flush=True)
