"""When one of DeepEval's metrics finds nothing to judge, it mostly scores 1.0, which reads like any other pass.

Where that cannot be right it is an error here. Where it can, as for a refusal that makes no claims, the score stands
and the result has `extra.nothingJudged`.

A conversation is marked only if nothing was judged in any of its windows. A DAG does not take the mark from its leaf.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

from deepeval_ext.asking import RefusedReply, checked_by
from deepeval_ext.errors import NoScoreError
from deepeval_ext.live.context import Measurement, current_measurement
from deepeval_ext.live.measuring import measurement as measuring
from deepeval_ext.metrics.objects import built_in_base_name
from deepeval_ext.patching import Call, Patch, Seam
from deepeval_ext.patching.twins import AsyncWrapper, for_a_sync_function, twin_seams

_WORKING = ("verdicts", "verdicts_list", "claims", "truths", "tasks")
_CONTEXTS = {
    "ContextualPrecisionMetric": "retrieval_context",
    "ContextualRecallMetric": "retrieval_context",
    "HallucinationMetric": "context",
}
_BY_WINDOW = (
    "TurnContextualPrecisionMetric",
    "TurnContextualRecallMetric",
    "TurnContextualRelevancyMetric",
    "TurnFaithfulnessMetric",
)
_JUDGE_REPLIES = {
    *_BY_WINDOW,
    "GoalAccuracyMetric",
    "KnowledgeRetentionMetric",
    "MCPTaskCompletionMetric",
    "MultiTurnMCPUseMetric",
    "RoleAdherenceMetric",
    "ToolUseMetric",
    "TopicAdherenceMetric",
    "TurnRelevancyMetric",
}


def _check(measurement: Measurement) -> None:
    metric, case = measurement.metric, measurement.test_case
    if not (name := built_in_base_name(type(metric))):
        return
    if name in _JUDGE_REPLIES and _lacks_a_reply(case, greeting_counts=name == "RoleAdherenceMetric"):
        vars(metric).update(score=None, reason=None, success=False)
        raise NoScoreError(
            f"{name} has no score: the conversation has no reply to judge. Add an assistant's turn after the user's."
        )
    if any(_is_empty(metric, each) for each in _WORKING) or _is_empty(case, _CONTEXTS.get(name, "")):
        measurement.notes["nothingJudged"] = True


def _is_empty(holder: Any, name: str) -> bool:
    return isinstance(value := getattr(holder, name, None), list) and not value


def _lacks_a_reply(case: Any, greeting_counts: bool) -> bool:
    roles = [getattr(turn, "role", None) for turn in getattr(case, "turns", ())]
    if not roles or None in roles:  # in 2.x, each turn holds its own reply
        return False
    if not greeting_counts:
        roles = roles[roles.index("user") :] if "user" in roles else []
    return "assistant" not in roles


@checked_by
def _expect_statements(call: Call, statements: Any) -> None:
    if not statements and str(call["actual_output"]).strip():
        raise RefusedReply("no statements for an answer that is not blank")


def _mark_if(is_empty: Callable[[Call, Any], bool]) -> AsyncWrapper:
    """For metrics that keep none of their working. `is_empty` is given a method's call and its result."""

    async def mark(call: Call) -> Any:
        if is_empty(call, result := await call.proceed()) and (measurement := current_measurement()):
            measurement.notes["nothingJudged"] = True
        return result

    return mark


def _has_no_verdicts(windows: list[Any]) -> bool:
    """A faithfulness verdict with no truths to go by is none either."""
    return not any(window.verdicts and not _is_empty(window, "truths") for window in windows)


def _seams() -> Iterator[Seam]:
    no_windows = _mark_if(lambda call, _score: _has_no_verdicts(call["scores"]))
    no_plan = _mark_if(lambda _call, found: not found.plan)
    no_questions = _mark_if(lambda _call, found: not any(exchange.qa_pairs for exchange in found))
    yield from twin_seams("AnswerRelevancyMetric._generate_statements", _expect_statements, "actual_output")
    for name in _BY_WINDOW:
        yield Seam(
            f"{name}._calculate_score", for_a_sync_function(no_windows), ("scores",), within="metrics", since="3.9.7"
        )
    for name in ("PlanAdherenceMetric", "PlanQualityMetric"):
        yield from twin_seams(f"{name}._extract_plan_from_trace", no_plan, since="3.9.7")
    yield from twin_seams("TopicAdherenceMetric._get_qa_pairs", no_questions, since="3.9.7")


def _setup(undo: ExitStack) -> None:
    measuring.checks.append(_check)
    undo.callback(measuring.checks.remove, _check)


PATCH = Patch(
    name="nothing_judged",
    purpose="A score for which nothing was judged is marked, or is an error where it cannot be right",
    seams=tuple(_seams()),
    setup=_setup,
    needs=("measurements",),
)
