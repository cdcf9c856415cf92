"""Lists of verdicts: one for each item that was judged, and each a word that the metric knows."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from deepeval_ext.patches.metrics._shared import Finish, refuse_reply, twin_seams
from deepeval_ext.patching import Call, Seam
from deepeval_ext.text import counted


class _Items(NamedTuple):
    """Where a metric has the items that it asks for verdicts on."""

    name: str
    since: str = "0"
    """The first release with the metric."""
    is_argument: bool = False
    """Of the method that asks. If not, it is an attribute of the metric."""


_ONE_FOR_EACH = {
    "AnswerRelevancyMetric._generate_verdicts": _Items("statements"),
    "ArgumentCorrectnessMetric._generate_verdicts": _Items("tools_called", "3.9.7", is_argument=True),
    "BiasMetric._generate_verdicts": _Items("opinions"),
    "ContextualPrecisionMetric._generate_verdicts": _Items("retrieval_context", is_argument=True),
    "FaithfulnessMetric._generate_verdicts": _Items("claims"),
    "HallucinationMetric._generate_verdicts": _Items("contexts", is_argument=True),
    "MisuseMetric._generate_verdicts": _Items("misuses", "3.9.7"),
    "NonAdviceMetric._generate_verdicts": _Items("advices", "3.9.7"),
    "PIILeakageMetric._generate_verdicts": _Items("extracted_pii", "3.9.7"),
    "PromptAlignmentMetric._generate_verdicts": _Items("prompt_instructions"),
    "RoleViolationMetric._generate_verdicts": _Items("role_violations", "3.9.7"),
    "SummarizationMetric._generate_alignment_verdicts": _Items("claims"),
    "SummarizationMetric._generate_answers": _Items("assessment_questions"),
    "ToxicityMetric._generate_verdicts": _Items("opinions"),
    "TranscriptionAccuracyMetric._generate_verdicts": _Items("exchanges", "4.3.1"),
    "TurnContextualPrecisionMetric._generate_verdicts": _Items("retrieval_context", "3.9.7", is_argument=True),
    "TurnFaithfulnessMetric._generate_verdicts": _Items("claims", "3.9.7", is_argument=True),
}
# Of each text the judge makes as many statements as it sees fit, but not none.
_AT_LEAST_ONE_FOR_EACH = {
    "ContextualRecallMetric._generate_verdicts": _Items("expected_output", is_argument=True),
    "ContextualRelevancyMetric._generate_verdicts": _Items("context", is_argument=True),
    "TurnContextualRecallMetric._generate_verdicts": _Items("expected_outcome", "3.9.7", is_argument=True),
    "TurnContextualRelevancyMetric._generate_verdicts": _Items("retrieval_context", "3.9.7", is_argument=True),
}
# Before 4.x most verdicts are free text, and many metrics count any word but "no" as a pass.
_WORDS = ("yes", "no", "idk", "borderline")


def word_of(metric: Any, verdict: Any) -> str:
    word = str(getattr(verdict, "verdict", verdict))
    if word.strip().lower() not in _WORDS:
        refuse_word(metric, word)
    return word.strip().lower()


def refuse_word(metric: Any, word: object) -> None:
    refuse_reply(metric, f"the verdict {word!r}, which is neither yes nor no")


def _expect(where: _Items, is_exact: bool, is_recall: bool, call: Call) -> Finish:
    metric = call.instance
    items = (call[where.name] if where.is_argument else getattr(metric, where.name)) or []
    if is_recall and call["retrieval_context"] == []:  # there is nothing to find its text in
        items = []
    items = [items] if isinstance(items, str) else items
    fewest = sum(1 for item in items if str(item).strip())

    def check(result: Any) -> Any:
        words = [word_of(metric, verdict) for verdict in getattr(result, "verdicts", result)] if items else []
        # Surplus verdicts that all agree give the same score whichever of them were meant.
        if len(words) < fewest or (is_exact and len(words) > len(items) and len(set(words)) > 1):
            refuse_reply(metric, f"{counted(len(words), 'verdict')} where {where.name!r} called for {fewest}")
        return result

    return check


def seams() -> Iterator[Seam]:
    for name, where in (_ONE_FOR_EACH | _AT_LEAST_ONE_FOR_EACH).items():
        is_recall = "Recall" in name
        takes = [where.name] * where.is_argument + ["retrieval_context"] * is_recall
        yield from twin_seams(
            name, partial(_expect, where, name in _ONE_FOR_EACH, is_recall), *takes, since=where.since
        )
