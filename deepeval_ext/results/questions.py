"""What a metric asks, as far as its results record it: what it looks for, and in which words."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from deepeval_ext.results.case import MetricResult

_SETTINGS = {"threshold", "model", "strict_mode", "async_mode", "verbose_mode", "include_reason", "flaky"}
_NO_PART_OF_THE_QUESTION = _SETTINGS | {"name", "reply", "top_logprobs"}
_TUNING = _NO_PART_OF_THE_QUESTION | {"evaluation_params", "evaluation_steps", "dag", "window_size"}
_TUNING |= {"truths_extraction_limit", "penalize_ambiguous_claims"}
_JUDGE_WORDS = {"model", "judge", "llm", "temperature", "threshold"}
_PROMPT_WORDS = {"prompt", "template", "criteria", "rubric"}
_QUALIFIERS = {"eval", "evaluation", "evaluator", "grader", "grading", "scoring", "score", "pass", "similarity", "min"}
_QUALIFIERS |= {"max", "system", "custom", "chat", "embedding", "name", "id", "config", "kwargs", "client", "provider"}
_LOGGED_CRITERIA = re.compile(r"Criteria:\n(.*?)\s*\nEvaluation Steps:", re.DOTALL)


def _is_named_by(param: str, keywords: set[str]) -> bool:
    """`judge_model` and `model_name` name a model, while `car_model` says more."""
    words = set(param.lower().split("_"))
    return bool(words & keywords) and words <= keywords | _QUALIFIERS


@lru_cache(maxsize=1024)
def is_subject(param: str) -> bool:
    """A param of an unknown kind counts: a label that is lost is reported, and one that is misapplied is not."""
    return not (param in _TUNING or _is_named_by(param, _JUDGE_WORDS | _PROMPT_WORDS))


def was_subject_in_version_1(param: str) -> bool:
    is_tuning = param in _TUNING or not (_JUDGE_WORDS | _PROMPT_WORDS).isdisjoint(param.lower().split("_"))
    return param == "prompt_instructions" or not is_tuning


def subject_of(params: dict[str, Any], counts: Callable[[str], bool] = is_subject) -> dict[str, Any]:
    """The params that say what a metric looks for, and not who judges it, or how."""
    return {name: _without_tuning(value, counts) for name, value in params.items() if counts(name)}


def _without_tuning(value: Any, counts: Callable[[str], bool]) -> Any:
    """A param may hold other metrics, which have judges of their own."""
    if isinstance(value, list):
        return [_without_tuning(item, counts) for item in value]
    if isinstance(value, dict) and "metric" in value and isinstance(params := value.get("params", {}), dict):
        return value | {"params": subject_of(params, counts)}
    return value


def question_of(result: MetricResult) -> dict[str, Any]:
    """All that the run records of the question. The judge's own prompts will not do: only a failure has them."""
    question = {name: value for name, value in result.params.items() if name not in _NO_PART_OF_THE_QUESTION}
    question |= result.noted("question")
    if not question and (logged := _LOGGED_CRITERIA.match(result.verbose_logs or "")) and logged[1] != "None":
        return {"criteria": logged[1]}  # all that a stock file has of a G-Eval's question
    return question


def wording_of(result: MetricResult) -> dict[str, Any]:
    """The question, less any param that names its judge."""
    return {name: value for name, value in question_of(result).items() if not _is_named_by(name, _JUDGE_WORDS)}
