"""Scores that a judge gives directly, and the scale that each was asked on."""

from typing import Any

from deepeval_ext.asking import RefusedReply, checked_by
from deepeval_ext.metrics.objects import built_in_base_name
from deepeval_ext.patching import Call, Seam, is_applied
from deepeval_ext.patching.twins import for_a_sync_function, twin_seams

OUT_OF_TEN = (0, 10)


class _Weighted(float):
    """An average over log-probabilities, rather than the number that the judge wrote."""


def check_scale(score: Any, low: int, high: int, *, is_binary: bool = False) -> None:
    is_weighted = isinstance(score, _Weighted)
    slack = 0.5 if is_weighted else 0  # weighting can carry a score at the end of a rubric a little past it
    try:
        number = float(score)
    except (TypeError, ValueError):
        number = float("nan")
    if not low - slack <= number <= high + slack:
        raise RefusedReply(f"the score {score!r}, which is off the scale of {low} to {high}")
    if 0 < number < 1 and (high > 1 or is_binary) and not is_weighted:
        raise RefusedReply(f"the score {score!r}, a fraction of 1, for a whole number from {low} to {high}")


def conversation_scale(metric: Any) -> tuple[int, int]:
    """What a ConversationalGEval asks for."""
    follows_its_rubric = is_applied("conversation_rubric") and built_in_base_name(type(metric)) == "ConversationalGEval"
    rubric = getattr(metric, "rubric", None) if follows_its_rubric else None
    low, high = (rubric[0].score_range[0], rubric[-1].score_range[1]) if rubric else OUT_OF_TEN
    return (low, high) if low < high else OUT_OF_TEN


@checked_by
def _g_eval(call: Call, result: tuple[Any, ...]) -> None:
    metric = call.instance
    if not hasattr(metric, "score_range"):
        check_scale(result[0], *OUT_OF_TEN)
    elif metric.strict_mode:
        check_scale(result[0], 0, 1, is_binary=True)
    else:
        check_scale(result[0], *metric.score_range)


async def _conversational_g_eval(call: Call) -> Any:
    low, high = conversation_scale(call.instance)
    ask = checked_by(lambda _, result: check_scale(result[0], low, high))
    score, *rest = await (ask(call) if is_applied("judge_checks") else call.proceed())
    return score if (low, high) == OUT_OF_TEN else 10 * (float(score) - low) / (high - low), *rest


@checked_by
def _task_completion(_call: Call, result: tuple[Any, ...]) -> None:
    check_scale(result[0], 0, 1)


def _weighting(call: Call) -> _Weighted:
    return _Weighted(call.proceed())


CONVERSATION_SEAMS = (
    Seam("ConversationalGEval.evaluate", for_a_sync_function(_conversational_g_eval), within="metrics"),
    Seam("ConversationalGEval._a_evaluate", _conversational_g_eval, within="metrics"),
)
SEAMS = (
    Seam("GEval.evaluate", for_a_sync_function(_g_eval), within="metrics", until="2.0.9"),
    Seam("GEval._evaluate", for_a_sync_function(_g_eval), within="metrics", since="2.9.7"),
    Seam("GEval._a_evaluate", _g_eval, within="metrics"),
    Seam("GEval.generate_weighted_summed_score", _weighting, within="metrics", until="2.0.9"),
    Seam("calculate_weighted_summed_score", _weighting, within="metrics", since="2.9.7"),
    *CONVERSATION_SEAMS,
    Seam("ConversationalGEval.generate_weighted_summed_score", _weighting, within="metrics", until="4.3.1"),
    *twin_seams("TaskCompletionMetric._generate_verdicts", _task_completion, since="2.9.7"),
)
