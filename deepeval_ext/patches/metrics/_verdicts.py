"""Lists of verdicts: one for each item that was judged, and each a word that the metric knows."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from deepeval_ext.patches.metrics._shared import Finish, refuse_reply, twin_seams
from deepeval_ext.patching import Args, Kwargs, Seam, argument
from deepeval_ext.text import counted

# The argument or attribute that holds a metric's items, and the first release with the metric.
_ONE_FOR_EACH = {
    "AnswerRelevancyMetric._generate_verdicts": ("statements", "0"),
    "ArgumentCorrectnessMetric._generate_verdicts": ("tools_called", "3.9.7"),
    "BiasMetric._generate_verdicts": ("opinions", "0"),
    "ContextualPrecisionMetric._generate_verdicts": ("retrieval_context", "0"),
    "FaithfulnessMetric._generate_verdicts": ("claims", "0"),
    "HallucinationMetric._generate_verdicts": ("contexts", "0"),
    "MisuseMetric._generate_verdicts": ("misuses", "3.9.7"),
    "NonAdviceMetric._generate_verdicts": ("advices", "3.9.7"),
    "PIILeakageMetric._generate_verdicts": ("extracted_pii", "3.9.7"),
    "PromptAlignmentMetric._generate_verdicts": ("prompt_instructions", "0"),
    "RoleViolationMetric._generate_verdicts": ("role_violations", "3.9.7"),
    "SummarizationMetric._generate_alignment_verdicts": ("claims", "0"),
    "SummarizationMetric._generate_answers": ("assessment_questions", "0"),
    "ToxicityMetric._generate_verdicts": ("opinions", "0"),
    "TranscriptionAccuracyMetric._generate_verdicts": ("exchanges", "4.3.1"),
    "TurnContextualPrecisionMetric._generate_verdicts": ("retrieval_context", "3.9.7"),
    "TurnFaithfulnessMetric._generate_verdicts": ("claims", "3.9.7"),
}
# Of each text the judge makes as many statements as it sees fit, but not none.
_AT_LEAST_ONE_FOR_EACH = {
    "ContextualRecallMetric._generate_verdicts": ("expected_output", "0"),
    "ContextualRelevancyMetric._generate_verdicts": ("context", "0"),
    "TurnContextualRecallMetric._generate_verdicts": ("expected_outcome", "3.9.7"),
    "TurnContextualRelevancyMetric._generate_verdicts": ("retrieval_context", "3.9.7"),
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


def _expect(items_in: str, is_exact: bool, wrapped: Any, metric: Any, args: Args, kwargs: Kwargs) -> Finish:
    items = argument(wrapped, args, kwargs, items_in)
    if items is None:
        items = getattr(metric, items_in, None) or []
    if argument(wrapped, args, kwargs, "retrieval_context") == []:  # recall has nothing to find its text in
        items = []
    items = [items] if isinstance(items, str) else items
    fewest = sum(1 for item in items if str(item).strip())

    def check(result: Any) -> Any:
        words = [word_of(metric, verdict) for verdict in getattr(result, "verdicts", result)] if items else []
        # Surplus verdicts that all agree give the same score whichever of them were meant.
        if len(words) < fewest or (is_exact and len(words) > len(items) and len(set(words)) > 1):
            refuse_reply(metric, f"{counted(len(words), 'verdict')} where {items_in!r} called for {fewest}")
        return result

    return check


def seams() -> Iterator[Seam]:
    for name, (items_in, since) in (_ONE_FOR_EACH | _AT_LEAST_ONE_FOR_EACH).items():
        yield from twin_seams(name, partial(_expect, items_in, name in _ONE_FOR_EACH), since=since)
