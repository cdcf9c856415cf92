"""Scores that a judge gives directly, and the scale that each was asked on."""

from collections.abc import Iterator
from typing import Any

from deepeval_ext.patches.metrics._shared import (
    Finish,
    async_seam,
    built_in_behind,
    refuse_reply,
    sync_seam,
    twin_seams,
)
from deepeval_ext.patching import Call, Seam, is_applied

OUT_OF_TEN = (0, 10)


class _Weighted(float):
    """An average over log-probabilities, rather than the number that the judge wrote."""


def check_scale(metric: Any, score: Any, low: int, high: int, *, is_binary: bool = False) -> None:
    is_weighted = isinstance(score, _Weighted)
    slack = 0.5 if is_weighted else 0  # weighting can carry a score at the end of a rubric a little past it
    try:
        number = float(score)
    except (TypeError, ValueError):
        number = float("nan")
    if not low - slack <= number <= high + slack:
        refuse_reply(metric, f"the score {score!r}, which is off the scale of {low} to {high}")
    if 0 < number < 1 and (high > 1 or is_binary) and not is_weighted:
        refuse_reply(metric, f"the score {score!r}, a fraction of 1, for a whole number from {low} to {high}")


def conversation_scale(metric: Any) -> tuple[int, int]:
    """What a ConversationalGEval asks for."""
    follows_its_rubric = is_applied("conversation_rubric") and built_in_behind(type(metric)) == "ConversationalGEval"
    rubric = getattr(metric, "rubric", None) if follows_its_rubric else None
    low, high = (rubric[0].score_range[0], rubric[-1].score_range[1]) if rubric else OUT_OF_TEN
    return (low, high) if low < high else OUT_OF_TEN


def _g_eval(call: Call) -> Finish:
    metric = call.instance

    def check(result: tuple[Any, ...]) -> Any:
        if not hasattr(metric, "score_range"):
            check_scale(metric, result[0], *OUT_OF_TEN)
        elif metric.strict_mode:
            check_scale(metric, result[0], 0, 1, is_binary=True)
        else:
            check_scale(metric, result[0], *metric.score_range)
        return result

    return check


def _conversational_g_eval(call: Call) -> Finish:
    metric = call.instance

    def check_and_convert(result: tuple[Any, ...]) -> Any:
        low, high = conversation_scale(metric)
        if is_applied("judge_checks"):
            check_scale(metric, result[0], low, high)
        if (low, high) == OUT_OF_TEN:
            return result
        return 10 * (float(result[0]) - low) / (high - low), *result[1:]

    return check_and_convert


def _task_completion(call: Call) -> Finish:
    metric = call.instance

    def check(result: tuple[Any, ...]) -> Any:
        check_scale(metric, result[0], 0, 1)
        return result

    return check


def _weighting(_call: Call) -> Finish:
    return _Weighted


CONVERSATION_SEAMS = (
    sync_seam("ConversationalGEval.evaluate", _conversational_g_eval),
    async_seam("ConversationalGEval._a_evaluate", _conversational_g_eval),
)


def seams() -> Iterator[Seam]:
    yield sync_seam("GEval.evaluate", _g_eval, until="2.0.9")
    yield sync_seam("GEval._evaluate", _g_eval, since="2.9.7")
    yield async_seam("GEval._a_evaluate", _g_eval)
    yield sync_seam("GEval.generate_weighted_summed_score", _weighting, until="2.0.9")
    yield sync_seam("calculate_weighted_summed_score", _weighting, since="2.9.7")
    yield from CONVERSATION_SEAMS
    yield sync_seam("ConversationalGEval.generate_weighted_summed_score", _weighting, until="4.3.1")
    yield from twin_seams("TaskCompletionMetric._generate_verdicts", _task_completion, since="2.9.7")
