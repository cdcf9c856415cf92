"""Lists of verdicts: one for each item that was judged, and each a word that the metric knows."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from deepeval_ext.asking import RefusedReply, checked_by
from deepeval_ext.patching import Call, Seam
from deepeval_ext.patching.twins import twin_seams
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


def word_of(verdict: Any) -> str:
    word = str(getattr(verdict, "verdict", verdict))
    if word.strip().lower() not in _WORDS:
        raise RefusedReply(f"the verdict {word!r}, which is neither yes nor no")
    return word.strip().lower()


def _count(where: _Items, is_exact: bool, is_recall: bool, call: Call, result: Any) -> None:
    items = call[where.name] if where.is_argument else getattr(call.instance, where.name)
    if not items or (is_recall and call["retrieval_context"] == []):  # in which there is nothing to find its text
        return
    items = [items] if isinstance(items, str) else items
    fewest = sum(1 for item in items if str(item).strip())
    words = list(map(word_of, getattr(result, "verdicts", result)))
    # Surplus verdicts that all agree give the same score whichever of them were meant.
    if len(words) < fewest or (is_exact and len(words) > len(items) and len(set(words)) > 1):
        raise RefusedReply(f"{counted(len(words), 'verdict')} where {where.name!r} called for {fewest}")


def _check_winner(_call: Call, result: tuple[Any, ...]) -> None:
    winner, _, contestants = result
    if winner not in contestants:
        raise RefusedReply(f"the winner {winner!r}, which is not the name of one contestant")


def seams() -> Iterator[Seam]:
    for name, where in (_ONE_FOR_EACH | _AT_LEAST_ONE_FOR_EACH).items():
        is_recall = "Recall" in name
        takes = [where.name] * where.is_argument + ["retrieval_context"] * is_recall
        count = partial(_count, where, name in _ONE_FOR_EACH, is_recall)
        yield from twin_seams(name, checked_by(count), *takes, since=where.since)
    yield from twin_seams("ArenaGEval._compare", checked_by(_check_winner), since="3.9.7")
