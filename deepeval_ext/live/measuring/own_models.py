"""DeepEval's own model classes and its classifier, whose requests are a judge's wherever they are called."""

import inspect
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from deepeval_ext.calls import hooks
from deepeval_ext.calls.pricing import KnownJudge, Usage
from deepeval_ext.calls.tally import totals
from deepeval_ext.live.measuring import judges
from deepeval_ext.patching import Call, Symbol, wrap
from deepeval_ext.patching.twins import for_a_sync_function, twin_seams
from deepeval_ext.stock import is_deepevals

BASES = (Symbol("DeepEvalBaseLLM", "models"), Symbol("DeepEvalBaseEmbeddingModel", "models"))
_SYNC_METHODS = ("generate", "generate_raw_response", "generate_samples", "embed_text", "embed_texts")
_METHODS = (*_SYNC_METHODS, *(f"a_{name}" for name in _SYNC_METHODS))


def own_classes() -> list[type]:
    classes: list[type[object]] = [base.value for base in BASES]
    for cls in classes:
        classes += filter(is_deepevals, cls.__subclasses__())
    return classes[len(BASES) :]


def watch_requests(undo: ExitStack) -> None:
    hooks.install(undo, judges.current_caller)
    for cls in own_classes():
        for name in filter(vars(cls).__contains__, _METHODS):
            is_async = inspect.iscoroutinefunction(vars(cls)[name])
            wrap(undo, cls, name, _generate if is_async else for_a_sync_function(_generate))


def _own_price(model: Any, usage: Usage) -> float | None:
    """By the model's own table, or by the prices that its user gave it. Zero means that it does not know."""
    audio = [tokens] if (tokens := usage.details.get("input_audio_tokens")) else []
    with suppress(AttributeError, LookupError, TypeError):  # not every class has prices, in every release
        return float(model.calculate_cost(usage.input_tokens, usage.output_tokens, *audio))
    return None


async def _generate(call: Call) -> Any:
    __tracebackhide__ = True
    with judges.known_judge_call(KnownJudge(own_price=partial(_own_price, call.instance))):
        return await call.proceed()


async def _classify(call: Call) -> Any:
    with judges.replayable_calls(call["test_case"]) as caller:
        try:
            return await call.proceed()
        finally:
            if (cost := totals(caller.calls).get("cost")) is not None:
                call.instance.evaluation_cost = cost


CLASSIFIER_SEAMS = twin_seams("Classifier.classify", _classify, "test_case", within="classifiers", since="4.3.1")
