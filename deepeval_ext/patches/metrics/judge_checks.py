"""No pass from a broken judge.

DeepEval scores whatever its judge returns. GEval turns a score of 85 into 8.5, and a metric that asked for three
verdicts scores 1.0 on one "yes", or on none. With this patch each of those is an error, whichever model class asked.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from deepeval_ext.patching import Patch, Seam, argument
from deepeval_ext.stock import is_deepevals

Argument = Callable[[str], Any]
Check = Callable[[Any, Argument, Any], None]

# The argument or attribute that holds what a metric has judged, one verdict for each item.
# RoleAdherence is absent because it lists only violations.
_JUDGED = {
    "AnswerRelevancyMetric": "statements",
    "ArgumentCorrectnessMetric": "tools_called",
    "BiasMetric": "opinions",
    "ContextualPrecisionMetric": "retrieval_context",
    "ContextualRelevancyMetric": "context",
    "FaithfulnessMetric": "claims",
    "HallucinationMetric": "contexts",
    "MisuseMetric": "misuses",
    "NonAdviceMetric": "advices",
    "PIILeakageMetric": "extracted_pii",
    "PromptAlignmentMetric": "prompt_instructions",
    "RoleViolationMetric": "role_violations",
    "ToxicityMetric": "opinions",
    "TranscriptionAccuracyMetric": "exchanges",
    "TurnContextualPrecisionMetric": "retrieval_context",
    "TurnContextualRelevancyMetric": "retrieval_context",
    "TurnFaithfulnessMetric": "claims",
}
_NEWER = {name for name in _JUDGED if name.startswith(("Arg", "Misuse", "NonAdvice", "PII", "Role", "Turn"))}
# Before 4.x most verdicts are free text, and many metrics count any word but "no" as a pass.
_VERDICT_WORDS = ("yes", "no", "idk", "borderline")


def _refuse(metric: Any, fault: str) -> None:
    from deepeval_ext.judge import JudgeError  # which loads LangChain, so not before it is needed

    raise JudgeError(
        f"{metric.__name__} has no score: its judge gave {fault}. Use a more capable model as the judge, "
        "and if the metric has a template of your own, check what that asks for."
    )


def _check_count(items_in: str, metric: Any, passed: Argument, result: Any) -> None:
    items = passed(items_in)
    if items is None:
        items = getattr(metric, items_in, None) or []
    # Of one text, the judge makes as many statements as it sees fit, but not none.
    wanted = sum(1 for item in ([items] if isinstance(items, str) else items) if str(item).strip())
    verdicts = [str(getattr(verdict, "verdict", verdict)) for verdict in getattr(result, "verdicts", result)]
    unreadable = [verdict for verdict in verdicts if verdict.strip().lower() not in _VERDICT_WORDS]
    if unreadable and wanted:
        _refuse(metric, f"the verdict {unreadable[0]!r}, which is neither yes nor no")
    if len(verdicts) < wanted:
        _refuse(metric, f"{len(verdicts)} usable verdict(s) where {items_in!r} called for {wanted}")


def _check_recall(items_in: str, metric: Any, passed: Argument, result: Any) -> None:
    if passed("retrieval_context"):
        _check_count(items_in, metric, passed, result)


def _check_lone_verdict(_instance: None, passed: Argument, verdict: Any) -> None:
    if verdict is None:  # which DeepEval leaves out of the score
        _refuse(passed("metric"), "a verdict that is neither yes nor no")


def _check_scale(metric: Any, score: Any, low: float, high: float, slack: float = 0) -> None:
    try:
        on_scale = low - slack <= float(score) <= high + slack
    except (TypeError, ValueError):
        on_scale = False
    if not on_scale:
        _refuse(metric, f"the score {score!r}, which is off the scale of {low} to {high}")


def _check_rubric_score(metric: Any, _passed: Argument, result: tuple[Any, ...]) -> None:
    low, high = 0, 10
    if hasattr(metric, "score_range"):
        low, high = (0, 1) if metric.strict_mode else metric.score_range
    # Weighting by log-probabilities can carry a score at the end of a rubric a little past it.
    weighted = hasattr(metric.model, "generate_raw_response") and not metric.strict_mode
    _check_scale(metric, result[0], low, high, slack=0.5 if weighted else 0)


def _check_completion_score(metric: Any, _passed: Argument, result: tuple[Any, ...]) -> None:
    _check_scale(metric, result[0], 0, 1)


def _check_other_score(_instance: None, passed: Argument, result: Any) -> None:
    """The agentic and image metrics, whose judges reply with a `score` and a `reason`."""
    schema = passed("schema_cls")
    package = schema.__module__
    if not is_deepevals(schema, "metrics") or "g_eval" in package or "score" not in schema.model_fields:
        return
    scores = result[0] if isinstance(result, tuple) else getattr(result, "score", [])
    for score in scores if isinstance(scores, list) else [scores]:
        _check_scale(passed("metric"), score, 0, 10 if "multimodal_metrics" in package else 1)


def _after(check: Check, name: str, async_name: str = "", since: str = "0", until: str = "999") -> Iterator[Seam]:
    """Seams that check what a function and its async twin return."""

    def checked(wrapped: Any, instance: Any, args: Any, kwargs: Any) -> Any:
        result = wrapped(*args, **kwargs)
        check(instance, partial(argument, wrapped, args, kwargs), result)
        return result

    async def a_checked(wrapped: Any, instance: Any, args: Any, kwargs: Any) -> Any:
        result = await wrapped(*args, **kwargs)
        check(instance, partial(argument, wrapped, args, kwargs), result)
        return result

    yield Seam(name, checked, within="metrics", since=since, until=until)
    twin = name.replace("._", "._a_") if "." in name else f"a_{name}"
    yield Seam(async_name or twin, a_checked, within="metrics", since=since, until=until)


def _seams() -> Iterator[Seam]:
    for metric, items_in in _JUDGED.items():
        since = "4.3.1" if metric == "TranscriptionAccuracyMetric" else "3.9.7" if metric in _NEWER else "0"
        yield from _after(partial(_check_count, items_in), f"{metric}._generate_verdicts", since=since)
    yield from _after(partial(_check_recall, "expected_output"), "ContextualRecallMetric._generate_verdicts")
    turn_recall = "TurnContextualRecallMetric._generate_verdicts"
    yield from _after(partial(_check_recall, "expected_outcome"), turn_recall, since="3.9.7")
    yield from _after(partial(_check_count, "claims"), "SummarizationMetric._generate_alignment_verdicts")
    yield from _after(partial(_check_count, "assessment_questions"), "SummarizationMetric._generate_answers")
    yield from _after(_check_lone_verdict, "generate_qag_verdict", since="4.3.1")
    yield next(_after(_check_rubric_score, "GEval._evaluate", since="2.9.7"))
    yield list(_after(_check_rubric_score, "GEval._evaluate"))[1]
    yield next(_after(_check_rubric_score, "GEval.evaluate", until="2.0.9"))
    yield from _after(_check_rubric_score, "ConversationalGEval.evaluate", "ConversationalGEval._a_evaluate")
    yield from _after(_check_completion_score, "TaskCompletionMetric._generate_verdicts", since="2.9.7")
    yield from _after(_check_other_score, "generate_with_schema_and_extract", since="3.9.7")


PATCH = Patch(
    name="judge_checks",
    purpose="A score off its scale, or too few verdicts, is an error and not a pass",
    seams=tuple(_seams()),
)
