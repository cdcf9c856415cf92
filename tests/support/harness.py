"""Small metrics, and `evaluate()` with the same options on every pinned DeepEval."""

import asyncio
import inspect
from importlib.metadata import version

import deepeval
from deepeval.metrics import BaseMetric
from deepeval.test_case import LLMTestCase

RELEASE = tuple(map(int, version("deepeval").split(".")[:3]))
METADATA = ("metadata", "metadata") if RELEASE >= (3, 9, 9) else ("additional_metadata", "additionalMetadata")


class Check(BaseMetric):
    """Scores 1 if `holds(test_case)`. Its async form yields, so that concurrent cases really interleave."""

    threshold = 0.5

    def measure(self, test_case, *args, **kwargs):
        self.score = float(self.holds(test_case))
        self.success = self.score >= self.threshold
        return self.score

    async def a_measure(self, test_case, *args, **kwargs):
        self.measure(test_case)
        await asyncio.sleep(0.002)
        return self.score

    def is_successful(self):
        return bool(self.success)


class Says(Check):
    """Keeps its argument under another name, with a default that matches everything."""

    def __init__(self, phrase=""):
        self.wanted = phrase

    def holds(self, test_case):
        self.extra = {"at": test_case.actual_output.find(self.wanted)}
        return self.wanted in test_case.actual_output


def answers(*outputs, **fields):
    return [LLMTestCase(input=f"q{number}", actual_output=output, **fields) for number, output in enumerate(outputs)]


def evaluate(cases, metrics, **options):
    """The results in input order. `options` are the fields of DeepEval's config objects, or arguments of its own."""
    if RELEASE >= (2, 9):
        from deepeval.evaluate import configs

        for kind in ("Async", "Display", "Cache", "Error"):
            config = getattr(configs, f"{kind}Config")
            given = {name: options.pop(name) for name in inspect.signature(config).parameters if name in options}
            options[f"{kind.lower()}_config"] = config(**given)
    results = deepeval.evaluate(cases, metrics, **options).test_results
    return sorted(results, key=lambda result: (len(result.name), result.name))


def results(cases, metrics, **options):
    return [data for result in evaluate(cases, metrics, **options) for data in result.metrics_data]


def scores(cases, metrics, **options):
    return [data.score for data in results(cases, metrics, **options)]
